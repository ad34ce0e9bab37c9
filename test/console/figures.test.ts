/** @module-tag real */
import { beforeAll, expect, test } from "vitest";
import { addCaller, served, until } from "../transports/support.js";
import { expectAccessible, opened, sharedWorld } from "./support.js";

const LONG = "reconcile_the_quarterly_invoices_of_every_regional_subsidiary_eu";
const newWorld = sharedWorld();
let [world, server, tokens, killed] = [];

beforeAll(async () => {
  const sla = { p95: "9s", errorRate: "1%" };
  const steps = [
    { name: "check", skill: "check", each: "(0..2099)", input: { item: "{{ item }}" } },
    { name: "after", skill: "check" },
  ];
  world = newWorld({ "skills/many/skill.yaml": { steps } })
    .skill("check", "if (input.item === 2050) throw new Error('bad item'); return 1")
    .skill("notes", "return 1", { sla, version: "1.0.0", actions: { read: { entry: "execute.ts" } } })
    .skill("pay", "return 1", { confirm: true })
    .skill("writer", "return 1", { permissions: ["fs-write"] })
    .skill("nap", "await new Promise((end) => setTimeout(end, input.ms))")
    .skill("hang", "await new Promise((end) => setTimeout(end, 25000))")
    .skill(LONG, "throw new Error('no')", { sla, version: "10.20.30-release-candidate.1+build.20300102" });
  tokens = {
    slow: await addCaller(world, "slow", "--skills", "notes", "--rate", "1/h"),
    gone: await addCaller(world, "gone", "--skills", "notes"),
    long: await addCaller(world, LONG, "--skills", "*"),
  };
  await world.cli(["caller", "revoke", "gone"]);
  await world.cli(["schedule", "add", "notes", "--cron", "0 0 29 2 *"]);
  const first = await served(world);
  killed = (await first.execute("hang", {}, { headers: { prefer: "respond-async" } })).body.id;
  first.child.kill("SIGKILL");
  await first.done;
  server = await served(world);
});

const tilesOf = async (page) => (await page.locator(".tiles dd").allTextContents()).slice(0, 3);

test("a skill's row and its page agree, and a refused call or an unknown name changes neither", async () => {
  for (const name of ["notes:read", "notes:read", "notes:read", "nope"]) await server.execute(name);
  for (const status of [200, 429])
    expect((await server.execute("notes", {}, { token: tokens.slow })).status).toBe(status);
  const { page, follow, card, shows } = await opened(server, "/console/dashboard");
  const row = page.getByRole("row").filter({ hasText: "notes" });
  await row.waitFor();
  expect((await row.getByRole("cell").allInnerTexts()).slice(0, 3)).toEqual(["notes", "4", "0%"]);
  expect(await page.getByText("nope").count()).toBe(0);
  await shows(/Next: 29 Feb \d{4}/, card("Schedules"));
  await follow("notes");
  await shows("Not counted as calls: 1 refused.");
  await shows("notes:read", card("Actions"));
  await shows("1.0.0", card("Versions"));
  expect((await tilesOf(page)).slice(0, 2)).toEqual(["4", "0%"]);
  expect([await card("SLA").getByText("kept").count(), await card("Versions").getByRole("row").count()]).toEqual([
    2, 2,
  ]);
  await expectAccessible(page);
});

test("a run that was killed is the last failure, and has no duration", async () => {
  const { page, follow, card, shows } = await opened(server, "/console/dashboard/hang");
  await shows("Its process ended before it did.", card("Last failure"));
  expect(await tilesOf(page)).toEqual(["1", "100%", "–"]);
  await follow("Open the run");
  expect(page.url()).toContain(killed);
});

test("a failed step links to its run beyond the calls that a record shows, and later steps are skipped", async () => {
  const { id } = (await server.execute("many")).body.run;
  const { follow, card, shows } = await opened(server, `/console/runs/${id}`);
  await shows("The run ended before this step.");
  expect(await card("Steps").locator(".step .tag").allTextContents()).toEqual(["failed", "skipped"]);
  await follow("Open the run of check[2050]");
  await shows("2050", card("Input"));
});

test("every waiting call can be reached", async () => {
  const ids = [];
  for (let call = 0; call < 56; call++) ids.push((await server.execute("pay")).body.run.id);
  await server.ask(`/runs/${ids.pop()}/cancel`, { body: {} });
  const { page, press, follow, shows } = await opened(server, "/console/runs");
  const linked = () => page.locator("tbody a").evaluateAll((links) => links.map(({ href }) => href.split("/").at(-1)));
  await follow("Show all that wait");
  await until(async () => expect(await linked()).toEqual(ids.toReversed().slice(0, 50)));
  await press("Older");
  await shows("5 runs shown");
  expect([await linked(), await page.getByLabel("Status").inputValue()]).toEqual([
    ids.slice(0, 5).reverse(),
    "waiting",
  ]);
});

test("runs are listed by their start, and tables with long names fit a window of 1,280 px", async () => {
  const slow = server.execute("nap", { ms: 1000 });
  await until(async () => (await server.ask("/runs?status=running")).body.runs.length > 0);
  await server.execute(LONG, {}, { token: tokens.long });
  await slow;
  const { page, shows } = await opened(server, "/console/runs");
  await shows("runs shown");
  expect((await page.locator("tbody a").allTextContents()).slice(0, 2)).toEqual([LONG, "nap"]);
  await page.setViewportSize({ width: 1280, height: 800 });
  for (const path of ["runs", "dashboard", `dashboard/${LONG}`, "dashboard/notes"]) {
    await page.goto(`${server.url}/console/${path}`);
    await page.locator("table").first().waitFor();
    await until(async () => (await page.locator(".loading").count()) === 0);
    const overflows = await page
      .locator(".table")
      .evaluateAll((all) => all.map((each) => each.scrollWidth - each.clientWidth));
    expect(Math.max(...overflows), path).toBe(0);
  }
});

test("a revoked token, another's skill and a missing approval each name their cause", async () => {
  await (await opened(server, "/", tokens.gone)).shows("This token has been revoked.");
  await (await opened(server, "/console/skills/pay", tokens.slow)).shows("slow may not use pay.");
  const hintFor = async (token) => (await server.execute("writer", {}, { token })).body.error.hint;
  expect(await hintFor(undefined)).toContain(`skillcell approve writer --workspace ${world.workspace}`);
  expect(await hintFor(tokens.long)).toBe("A person can run `skillcell approve writer` in the server's workspace.");
});
