import { describe, expect, test } from "vitest";
import { filesHolding } from "../history/support.js";
import { World } from "../support/world.js";
import { served } from "../transports/support.js";

const PAY = `const paid = await context.fs.readFile("paid", "utf8"); await context.fs.writeFile("paid", paid + input.item); return 1`;
const TERMS = { confirm: true, permissions: ["fs-write"] };

async function payments(approval = []) {
  const steps = [{ skill: "pay", each: "{{ input.items }}", input: { item: "{{ item }}" } }];
  const world = new World({ paid: "", "skills/flow/skill.yaml": { steps } }).skill("pay", PAY, TERMS);
  for (const name of ["pay", "flow"]) await world.cli(["approve", name, "--yes", ...approval]);
  const server = await served(world);
  const start = async (skill, input) => {
    const { id } = (await server.execute(skill, input)).body.run;
    const shown = async () => (await server.ask(`/runs/${id}`)).body.parked;
    const confirm = async (call?) => (await server.ask(`/runs/${id}/confirm`, { body: { call } })).body;
    return { id, shown, confirm };
  };
  return { world, start };
}

test("a second confirmation of the call that was shown confirms nothing, even where the next has the same input", async () => {
  const { world, start } = await payments();
  const { shown, confirm } = await start("flow", { items: ["a", "a", "b"] });
  const { call } = await shown();
  const both = await Promise.all([confirm(call), confirm(call)]);
  expect(both.map(({ error }) => error.code).sort()).toEqual(["confirmation_required", "conflict"]);
  expect((await confirm(call)).error.code).toBe("conflict");
  expect(world.read("paid")).toBe("a");
  await confirm((await shown()).call);
  expect((await confirm((await shown()).call)).ok).toBe(true);
  expect(world.read("paid")).toBe("aab");
});

test("`runs confirm --call` confirms only the call that it names", async () => {
  const { world, start } = await payments();
  const { id } = await start("flow", { items: ["a", "b"] });
  const { error } = await world.json(["runs", "confirm", id]);
  expect(error.hint).toContain(`runs confirm ${id} --call ${error.details.call}`);
  expect((await world.cli(["runs", "show", id])).stdout).toContain(error.details.call);
  expect((await world.json(["runs", "confirm", id, "--yes", "--call", "another"])).error.code).toBe("conflict");
  expect(world.read("paid")).toBe("a");
  expect((await world.json(["runs", "confirm", id, "--call", error.details.call])).ok).toBe(true);
});

test("a confirmation that names no call confirms a run's first call, and no later one", async () => {
  const { world, start } = await payments();
  const { id, shown, confirm } = await start("flow", { items: ["a", "b"] });
  await confirm();
  const { call } = await shown();
  const refused = { code: "conflict", hint: expect.stringContaining(`--call ${call}`), details: { call } };
  expect((await confirm()).error).toMatchObject(refused);
  expect((await world.json(["runs", "confirm", id, "--yes"])).error).toMatchObject(refused);
  expect((await world.json(["runs", "confirm", id])).error).toMatchObject(refused);
  expect(world.read("paid")).toBe("a");
});

test("`last` confirms nothing unseen while several runs wait", async () => {
  const { world, start } = await payments();
  for (const item of ["a", "b"]) await start("pay", { item });
  expect([(await world.json(["runs", "confirm", "last", "--yes"])).error.code, world.read("paid")]).toEqual([
    "conflict",
    "",
  ]);
});

describe.for([
  ["pay", []],
  ["flow", []],
  ["pay", ["--dev"]],
  ["flow", ["--dev"]],
])("%s, approved with %j", ([skill, approval]) => {
  test("keeps waiting where the skill has changed, and says why", async () => {
    const { world, start } = await payments(approval);
    const { shown, confirm } = await start(skill, { item: "a", items: ["a"] });
    const { call } = await shown();
    world.skill("pay", `// Edited\n${PAY}`, TERMS);
    expect((await confirm(call)).error.message).toContain("has changed");
    expect([(await shown()).reason, world.read("paid")]).toEqual([expect.stringContaining("has changed"), ""]);
    world.skill("pay", PAY, TERMS);
    // A call that was parked again for the edited code is parked once more for the first code.
    if ((await shown()).call !== call) await confirm((await shown()).call);
    expect((await confirm((await shown()).call)).ok).toBe(true);
    expect(world.read("paid")).toBe("a");
  });
});

test.for(["pay", "flow"])(
  "%s gets its whole input after waiting, though no file holds that in the clear",
  async (skill) => {
    const { world, start } = await payments();
    const item = "https://example.com/?token=abcdef123456";
    const { confirm } = await start(skill, { item, items: [item] });
    expect(filesHolding(world, "abcdef123456")).toEqual([]);
    expect((await confirm()).ok).toBe(true);
    expect(world.read("paid")).toBe(item);
  },
);
