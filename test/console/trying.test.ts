/** @module-tag real */
import { exec, execSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { serve } from "../support/server.js";
import { BIN, World } from "../support/world.js";
import { mcpClient, OPERATOR, SLEEP, served, until } from "../transports/support.js";
import { expectAccessible, opened, QUIET } from "./support.js";

const withFields = (properties, more = {}) => ({ input: { type: "object", properties, ...more } });

test("a form sends what was typed, shows each problem by its field, and follows an edit", async () => {
  const fields = {
    name: { type: "string", minLength: 2 },
    count: { type: "integer", default: 3 },
    loud: { type: "boolean", default: true },
    mode: { enum: ["a", "b"] },
    files: { type: "array", items: { $ref: "#/$defs/file" } },
    headers: { type: "object", additionalProperties: { type: "string" } },
    body: {},
    proxy: { type: "object", properties: { host: { type: "string" } }, required: ["host"] },
    either: {
      oneOf: [{ type: "string" }, { type: "number" }],
    },
  };
  const more = {
    required: ["name"],
    $defs: { file: { type: "object", properties: { path: { type: "string" } }, required: ["path"] } },
  };
  const world = new World().skill("echo", "return input", withFields(fields, more));
  const { page, seen, press, card, shows } = await opened(await served(world), "/skills/echo/test");
  const field = (name) => page.getByLabel(name, { exact: true });
  await field("count").fill("many");
  await press("Add to files");
  await press("Run");
  await shows("invalid input");
  const notesOf = async (name) =>
    page.locator(`[id="${await field(name).getAttribute("aria-describedby")}"]`).textContent();
  expect([await notesOf("name"), await notesOf("count"), await notesOf("path")]).toEqual([
    "name is required",
    "count must be integer",
    "files[0].path is required",
  ]);
  await expectAccessible(page);

  const typed = { name: "two\nlines", count: "", path: "ä.txt", headers: "{", body: "plain words", host: "x" };
  for (const [name, text] of Object.entries(typed)) await field(name).fill(text);
  await shows("This is not JSON");
  await field("headers").fill('{"a": "b"}');
  await field("host").fill("");
  await field("Form of either").selectOption({ label: "number" });
  await field("either").fill("1.5");
  await field("loud").selectOption("false");
  await field("mode").selectOption({ label: "b" });
  await field("name").press("Control+Enter");
  await card("Output").getByRole("button", { name: "JSON" }).click();
  const sent = {
    either: 1.5,
    name: "two\nlines",
    loud: false,
    mode: "b",
    files: [{ path: "ä.txt" }],
    headers: { a: "b" },
    body: "plain words",
  };
  expect(JSON.parse(await card("Output").locator("pre").textContent())).toEqual({ ...sent, count: 3 });

  world.skill("echo", "return input", withFields({ ...fields, added: { type: "string" } }, more));
  await field("added").waitFor();
  await card("Input").getByRole("button", { name: "JSON" }).click();
  expect(JSON.parse(await field("Input as JSON").inputValue())).toEqual(sent);
  expect(seen).toEqual(QUIET);
});

test("megabytes can be pasted, and all of them arrive", async () => {
  const world = new World().skill(
    "measure",
    "return { length: input.diff.length }",
    withFields({ diff: { type: "string" } }),
  );
  const { page, press, card, shows } = await opened(await served(world), "/skills/measure/test");
  await page.getByLabel("diff").click();
  await page.evaluate("navigator.clipboard.writeText('+ a line.\\n'.repeat(500_000))");
  await page.keyboard.press("Control+V");
  await shows("5,000,000 characters");
  await press("Run");
  await shows("5000000", card("Output"));
});

test("a run tells as it goes and can be cancelled from either page, and a dry run changes nothing", async () => {
  const world = new World().skill("slow", SLEEP, { limits: { cpu: "2s" } });
  world.skill("writer", "await context.fs.writeFile('out.txt', 'x'); return 1", { permissions: ["fs-write"] });
  await world.cli(["approve", "writer", "--yes"]);
  const server = await served(world);
  const { page, seen, press, follow, card, shows } = await opened(server, "/skills/slow/test");
  await press("Run");
  await shows("asleep", card("Log"));
  await shows("1 of 2");
  await shows(/of 2\ss/, card("Use of limits"));
  await press("Cancel");
  await shows("The call was cancelled.");

  await follow("Runs");
  await shows("1 run shown");
  const answer = server.execute("slow");
  await page.getByRole("row").filter({ hasText: "running" }).getByRole("link").click();
  await shows("asleep", card("Log"));
  await press("Cancel");
  await shows("The call was cancelled.");
  expect((await answer).status).toBe(499);

  await page.goto(`${server.url}/skills/writer/test`);
  await press("Dry run");
  await shows("out.txt", card("What it would have done"));
  expect(world.tree()["out.txt"]).toBeUndefined();
  expect(seen).toEqual(QUIET);
  server.child.kill();
  await shows("The server does not answer.");
});

test("lists are paged and filtered", async () => {
  const names = Array.from({ length: 60 }, (_, at) => `note-${String(at).padStart(2, "0")}`);
  const world = new World(
    Object.fromEntries(
      names.map((name) => [`skills/${name}/SKILL.md`, `---\nname: ${name}\ndescription: A note.\n---\nText`]),
    ),
  );
  const server = await served(world.skill("caller", "return 1", { permissions: ["dns"] }));
  for (const name of names) await server.execute(name);
  const { page, press, follow, shows } = await opened(server);
  const cards = () => page.locator("h3").allTextContents();
  await page.getByLabel("Filter by scope").selectOption("workspace");
  await shows("61 skills");
  await press("Next");
  await until(async () => expect(await cards()).toEqual(names.slice(47)));
  await page.getByLabel("Filter by permission").selectOption("dns");
  await until(async () => expect(await cards()).toEqual(["caller"]));
  await page.getByLabel("Filter by kind").selectOption("instructions");
  await shows("No skill matches");
  await follow("Runs");
  await press("Older");
  await shows("10 runs shown");
  await page.getByLabel("Skill's full name").fill("note-55");
  await shows("1 run shown");
});

test("markup from a skill stays text, and nothing of it runs or loads", async () => {
  const { origin, requests } = await serve((_request, response) => response.end());
  const markup = `<img src="${origin}/a" onerror="window.ran=1"><script>window.ran=1</script>`;
  const name = "<img src=x onerror=ran=1> 100% #é?";
  const code =
    "context.log.info(input.text); if (input.fail) throw new Error(input.text); return { [input.text]: [{ a: input.text }] }";
  const world = new World().skill("odd", code, {
    name,
    description: markup,
    ...withFields({ text: { type: "string", description: markup } }),
  });
  world.write({
    "skills/odd/SKILL.md": `---\nname: odd\ndescription: Odd.\n---\n${markup}\n\n![picture](${origin}/b) [link](javascript:ran=1) [back](/runs)`,
  });
  const server = await served(world);
  const { page, seen, press, follow, card, shows } = await opened(server);
  async function expectText(text, within = page) {
    await shows(text, within);
    expect(await page.evaluate("[window.ran, document.querySelectorAll('main :is(img, script)').length]")).toEqual([
      undefined,
      0,
    ]);
  }
  await expectText(markup);
  await follow(name);
  await expectText(markup, card("Instructions"));
  expect(await card("Instructions").getByRole("link").count()).toBe(0);
  await follow("Try it");
  await page.getByLabel("text", { exact: true }).fill(markup);
  await press("Run");
  await expectText(markup, card("Output"));
  await expectText(markup, card("Log"));
  await follow("Open the run");
  await expectText(name, card("Calls and effects"));
  await server.execute(encodeURIComponent(name), { text: markup, fail: true });
  await follow("Dashboard");
  await page.getByRole("link", { name: /: P95/ }).focus();
  await expectText(markup, page.getByRole("tooltip"));
  await page.keyboard.press("Enter");
  await expectText(markup, card("Last failure"));
  expect([seen, requests]).toEqual([QUIET, []]);
});

test("a schema that refers to itself, or that has conditions, still gives a form", async () => {
  const input = {
    type: "object",
    properties: {
      kind: { enum: ["file", "link"] },
      next: { $ref: "#" },
      children: { type: "array", items: { $ref: "#" } },
    },
    if: { properties: { kind: { const: "link" } }, required: ["kind"] },
    // biome-ignore lint/suspicious/noThenProperty: it is JSON Schema's keyword.
    then: { properties: { target: { type: "string" } } },
  };
  const { page, seen, press, card, shows } = await opened(
    await served(new World().skill("tree", "return input", { input })),
    "/skills/tree/test",
  );
  await page.getByLabel("kind").first().selectOption({ label: "link" });
  await page.getByLabel("target").fill("there");
  await press("Run");
  await shows("there", card("Output"));
  expect(seen).toEqual(QUIET);
});

test("an installed skill shows its source and signer, and the calls to copy work", async () => {
  const world = new World().skill(
    "it's",
    "return input",
    { version: "1.0.0", ...withFields({ text: { type: "string" } }, { required: ["text"] }) },
    "../from",
  );
  await world.cli(["key", "generate", "shop"]);
  await world.cli(["sign", "../from/it's", "--key", "shop"]);
  execSync("git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm a", {
    cwd: world.path("../from"),
  });
  const source = pathToFileURL(world.path("../from")).href;
  expect((await world.cli(["add", source, "--yes"])).status).toBe(0);
  const server = await served(world);
  const { page, press, card, shows } = await opened(server, "/console/skills/it's");
  await shows("trusted", card("Origin"));
  expect(await card("Origin").innerText()).toMatch(new RegExp(`Source\\s+\\S*${source}\\S*\\s+Signer\\s+shop`));
  async function copied(door) {
    await press(door);
    await card("Call it").getByRole("button", { name: /^Cop/ }).click();
    return page.evaluate("navigator.clipboard.readText()");
  }
  const env = world.env({ SKILLCELL_TOKEN: OPERATOR, NODE: process.execPath, BIN, no_proxy: "*" });
  const shell = async (line) =>
    JSON.parse(
      (await promisify(exec)(`skillcell() { "$NODE" "$BIN" "$@"; }; ${line}`, { cwd: world.workspace, env })).stdout,
    );
  const sent = { text: "<text>" };
  expect(await shell(await copied("CLI"))).toEqual(sent);
  expect((await shell(await copied("curl"))).output).toEqual(sent);
  const client = await mcpClient(world, { url: server.url });
  expect(JSON.parse((await client.callTool(JSON.parse(await copied("MCP")).params)).content[0].text)).toEqual(sent);
});

test("a step's failure is found from its name and from its workflow, and replayed", async () => {
  const world = new World({ "skills/flow/skill.yaml": "steps: [{ skill: broken }]" });
  await world.skill("broken", "throw new Error('no')").cli(["run", "flow"]);
  const { seen, press, follow, shows } = await opened(await served(world), "/console/runs?skill=broken");
  await follow("include nested calls");
  await follow("broken");
  await follow("the run above it");
  await shows("Run of flow");
  await press("Replay");
  await follow("Open the failed call of broken");
  await shows("Run of broken");
  await press("Replay");
  await shows("The replay gave the recorded result");
  await follow("Open the replay");
  await follow("Open the run that it replayed");
  await shows("Replay today's code");
  expect(seen).toEqual(QUIET);
});

test("a double click confirms one call, and a page that is out of date confirms none", async () => {
  const steps = [{ skill: "pay", each: "(1..3)", input: { item: "item-{{ item }}" } }];
  const world = new World({ "skills/flow/skill.yaml": { steps } }).skill("pay", "return 1", { confirm: true });
  const server = await served(world);
  const path = `/runs/${(await server.execute("flow")).body.run.id}`;
  const waiting = async () => (await server.ask(path)).body;
  const { page, press, shows } = await opened(server, `/console${path}`);
  await page.getByRole("button", { name: "Confirm", exact: true }).dblclick({ delay: 300 });
  await shows("item-2");
  const shown = await waiting();
  expect(shown.parked.input).toEqual({ item: "item-2" });
  await page.route(`${server.url}${path}`, (route) => route.fulfill({ json: shown }));
  await server.ask(`${path}/confirm`, { body: { call: shown.parked.call } });
  await press("Confirm");
  await shows("Nothing was confirmed");
  expect((await waiting()).parked.input).toEqual({ item: "item-3" });
});
