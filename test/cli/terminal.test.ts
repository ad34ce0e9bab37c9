/** @module-tag real */
import { expect, test } from "vitest";
import { withModel } from "../support/model.js";
import { atTerminal } from "../support/terminal.js";
import { World } from "../support/world.js";

test("the user is asked once, in plain words, even while a pipe feeds the input", async (context) => {
  const world = new World().skill("a", "return input.text", { permissions: ["network:https://api.example.com"] });
  const { shows, type, status } = atTerminal(context, world, "printf piped | skillcell run a --text -");
  await shows("send data to, and fetch from, https://api.example.com");
  await shows("Approve it");
  type("y");
  await shows('"piped"');
  expect([await status, await world.output("a", { text: "again" })]).toEqual([0, "again"]);
});

test.for([
  ["\r", 3],
  ["\x03", 130],
])("answering %j approves nothing", async ([key, expected], context) => {
  const world = new World().skill("a", "return 1", { permissions: ["dns"] });
  const { shows, type, status } = atTerminal(context, world, "skillcell run a");
  await shows("Approve it");
  type(key);
  expect([await status, (await world.error("a")).code]).toEqual([expected, "approval_required"]);
});

test("`confirm` asks in spite of `--yes`, and `--no-interactive` never asks", async (context) => {
  const world = new World().skill("a", "return 1", { confirm: true });
  expect(await atTerminal(context, world, "skillcell run a --no-interactive").status).toBe(3);
  const { shows, type, status } = atTerminal(context, world, "skillcell run a --yes --to someone");
  await shows('{"to":"someone"}');
  await shows("Run it?");
  type("y");
  expect(await status).toBe(0);
});

test("long work shows its progress, and Ctrl-C cancels it", async (context) => {
  const world = new World().skill("a", "context.progress(1, 4, 'reading'); await new Promise(() => {})");
  const { shows, type, status } = atTerminal(context, world, "skillcell run a");
  await shows("a 1/4 (25%) reading");
  type("\x03");
  await shows("[cancelled]");
  expect(await status).toBe(130);
});

test("a workflow shows its steps as they go, and asks before one that needs confirming", async (context) => {
  const steps = [{ skill: "quick", confirm: true }, { skill: "stuck" }, { name: "later", skill: "quick" }];
  const world = new World({ "flow.yaml": { steps } })
    .skill("quick", "return 1")
    .skill("stuck", "await new Promise(() => {})");
  const { shows, type, status } = atTerminal(context, world, "skillcell run ./flow.yaml");
  await shows("Run it?");
  type("y");
  for (const line of ["done     quick", "running  stuck", "pending  later"]) await shows(line);
  type("\x03");
  expect(await status).toBe(130);
});

test("with no model, `ask` puts a tie and a missing field to the user", async (context) => {
  const world = new World();
  const input = { properties: { coats: { type: "integer" } }, required: ["coats"] };
  for (const name of ["blue", "red"])
    world.skill(name, `return ["${name}", input.coats]`, { triggers: ["paint"], input });
  const { shows, type, status } = atTerminal(context, world, "skillcell ask paint | cat");
  await shows("None of these");
  type("\x1b[A\r");
  await shows("What is `coats`?");
  type("2\r");
  await shows('["red",2]');
  expect(await status).toBe(0);
});

test.for([
  ["y", 0],
  ["\r", 3],
])("a plan is shown, and answering %j ends with %i", async ([key, expected], context) => {
  const world = new World().skill("a", "await context.fs.writeFile('out', 'x')", { permissions: ["fs-write:out"] });
  await withModel(world, [{ json: { name: "plan", description: "d", steps: [{ skill: "a" }] } }]);
  const { shows, type, status } = atTerminal(context, world, "skillcell ask --plan write");
  await shows("through a: read, change and delete");
  await shows("Run it?");
  type(key);
  expect([await status, "out" in world.tree()]).toEqual([expected, expected === 0]);
});
