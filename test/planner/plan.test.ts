import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { model, object, withModel, YES } from "../support/model.js";
import { serve } from "../support/server.js";
import { CHECKOUT, World } from "../support/world.js";

const planOf = (field, more = {}) => ({
  json: {
    name: "note-todos",
    description: "Notes the TODOs.",
    input: object({ path: { type: "string" } }),
    steps: [
      { name: "count", skill: "count-todos", input: { path: "{{ input.path }}" } },
      { skill: "note", input: { text: `TODOs: {{ steps.count.output.${field} }}` } },
    ],
    values: { path: "src" },
    ...more,
  },
});
const place = () =>
  new World({ "src/a.ts": "// TODO" }).skill("note", "await context.fs.writeFile('out/n', input.text)", {
    permissions: ["fs-write:out"],
  });

test("the check corrects a plan, the user sees it first, and a saved one needs no model", async () => {
  const world = place();
  const { turns } = await withModel(world, [planOf("totl"), planOf("total", { permissions: ["network"] })]);
  const shown = await world.cli(["ask", "--plan", "note the TODOs in src"]);
  expect(turns[1].said).toMatch(/Correct these errors.*totl/s);
  expect(shown.stderr).toMatch(/skill: count-todos.*through note: read, change and delete.*nothing ran/s);
  expect([shown.status, shown.stderr.includes("network"), existsSync(world.path("out"))]).toEqual([3, false, false]);

  expect(await world.json(["ask", "--plan", "--save", "note the TODOs in src", "--yes"])).toMatchObject({
    ok: true,
    plan: { name: "note-todos" },
  });
  expect(world.read("out/n")).toBe("TODOs: 1");
  expect([(await world.json(["ask", "again", "--plan", "--save", "note-todos"])).error.code, turns.length]).toEqual([
    "conflict",
    3,
  ]);
  world.config({}).write({ "src/b.ts": "// TODO" });
  expect((await world.error("note-todos", { path: "src" })).code).toBe("approval_required");
  await world.output("note-todos", { path: "src" }, YES);
  expect(world.read("out/n")).toBe("TODOs: 2");
});

test("a plan to be saved under a name that is taken goes back to the model", async () => {
  const world = place();
  const { turns } = await withModel(world, [planOf("total", { name: "json-parse" }), planOf("total")]);
  expect((await world.json(["ask", "note the TODOs", "--plan", "--save"])).plan.name).toBe("note-todos");
  expect(turns[1].said).toContain("already a skill named `json-parse`");
});

test("a plan runs unsaved, and one that stays wrong never does", async () => {
  const world = place();
  const wrong = [
    planOf("total", { values: {} }),
    planOf("total", { steps: [{ skill: "./skills/note" }] }),
    planOf("total", { steps: [{ skill: "invented" }] }),
  ];
  const { turns } = await withModel(world, [...wrong, planOf("total")]);
  const ask = () => world.json(["ask", "--plan", "--yes", "note the TODOs"]);
  expect([(await ask()).error.code, existsSync(world.path("out"))]).toEqual(["invalid_output", false]);
  expect([turns[1].said, turns[2].said]).toEqual(
    ["`path` is required", "is a path"].map((part) => expect.stringContaining(part)),
  );
  expect([(await ask()).ok, world.read("out/n"), existsSync(world.path("skills/note-todos"))]).toEqual([
    true,
    "TODOs: 1",
    false,
  ]);
});

test("`scrape-and-summarize` goes from one model to the next, and then to a plain value", async () => {
  const { origin } = await serve((_request, response) =>
    response.setHeader("content-type", "text/html").end("<h1>News</h1><p>Sales rose.</p>"),
  );
  const first = await model([{ status: 500 }], { name: "first" });
  const second = await model([{ json: { summary: "Good news." } }, { status: 401 }], { provider: "anthropic" });
  const world = new World().config({ models: [first.config, second.config] });
  const run = () => world.output("scrape-and-summarize", { url: origin }, { ...YES, allow: [`network:${origin}`] });
  expect([await run(), await run()]).toMatchObject([
    { summary: "Good news.", summarized: true },
    { summary: "News Sales rose.", summarized: false },
  ]);
});

test("the daily report passes its case, runs dry, and can be scheduled", async () => {
  const world = new World({ "app.log": "ERROR" });
  cpSync(join(CHECKOUT, "examples/daily-report"), world.path("skills/daily-report"), { recursive: true });
  const input = JSON.stringify({ log: "app.log", to: "team@example.com" });
  expect(await world.cli(["test"])).toMatchObject({ status: 0 });
  expect(
    (await world.json(["run", "daily-report", "--input", input, "--dry-run", "--yes"])).effects.at(-1),
  ).toMatchObject({ type: "email.send" });
  expect(
    await world.cli(["schedule", "add", "daily-report", "--cron", "0 8 * * MON-FRI", "--input", input, "--yes"]),
  ).toMatchObject({ status: 0 });
});
