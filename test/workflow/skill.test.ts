import { expect, test } from "vitest";
import { World } from "../support/world.js";
import { act, undo, withService } from "./service.js";

test("one approval covers all that a workflow reaches, for that file alone", async () => {
  const { world, service, origin } = await withService({
    "skills/inner/skill.yaml": { steps: [act("a")] },
    "one.yaml": { steps: [{ skill: "inner" }] },
    "two.yaml": { steps: [act("b")] },
  });
  expect(await world.error("./one.yaml")).toMatchObject({
    code: "approval_required",
    message: expect.stringContaining(origin),
  });
  await world.cli(["approve", "./one.yaml"]);
  world.write({ "beside.txt": "A file beside it is no part of it." });
  expect(await world.output("./one.yaml")).toEqual({ id: "a" });
  for (const other of ["./two.yaml", "inner", "act"]) expect((await world.error(other)).code).toBe("approval_required");
  expect((await world.error("./one.yaml", {}, { deny: ["network"] })).code).toBe("permission_denied");
  await world.cli(["approve", "--revoke", "./one.yaml"]);
  expect([(await world.error("./one.yaml")).code, service.ids()]).toEqual(["approval_required", ["a"]]);
});

test("a dry run lists the effects of each step, and has none", async () => {
  const { world, service } = await withService({ "flow.yaml": { steps: [act("a"), act("b")] } });
  const { ok, effects } = await world.run("./flow.yaml", {}, { yes: true, dryRun: true });
  expect([ok, effects.map(({ type }) => type), service.calls]).toEqual([true, ["fetch", "fetch"], []]);
});

test("it has no default timeout, and its own undoes it", async () => {
  const steps = [act("a", {}, undo("undo a")), act("b", { hang: true })];
  const { world, service } = await withService({
    "open.yaml": { steps },
    "timed.yaml": { steps, limits: { timeout: "1500ms" } },
  });
  expect((await world.json(["info", "./open.yaml"])).limits).not.toHaveProperty("timeout");
  await world.output("act", { id: "warm" }, { yes: true });
  expect(await world.error("./timed.yaml", {}, { yes: true })).toMatchObject({
    code: "timeout",
    details: { undone: ["a"] },
  });
  expect(service.ids().at(-1)).toBe("undo a");
});

test("a retried inner workflow keeps what still stands, and does the undone again under a new key", async () => {
  const { world, service } = await withService({
    "inner.yaml": { steps: [act("kept"), act("a", {}, undo("undo a")), act("flaky", { fail: 1, retryable: true })] },
    "outer.yaml": { steps: [{ skill: "./inner.yaml", retry: { delay: "1ms" } }] },
  });
  expect(await world.output("./outer.yaml", {}, { yes: true })).toEqual({ id: "flaky" });
  expect(service.ids()).toEqual(["kept", "a", "flaky", "undo a", "a", "flaky"]);
  expect([service.keysOf("a").length, service.keysOf("flaky").length]).toEqual([2, 1]);
});

test("a person's no is not worked around, and one yes stands for the retries", async () => {
  const more = { confirm: true, retry: { delay: "1ms" }, fallback: [{ value: 1 }] };
  const { world, service } = await withService({
    "flow.yaml": { steps: [act("a", { fail: 1, retryable: true }, more)] },
  });
  expect((await world.error("./flow.yaml", {}, { yes: true, confirm: () => false })).code).toBe(
    "confirmation_required",
  );
  const asked = [];
  await world.output("./flow.yaml", {}, { yes: true, confirm: ({ input }) => asked.push(input.id) > 0 });
  expect([asked, service.ids()]).toEqual([["a"], ["a", "a"]]);
});

test("steps may use two versions of one skill, and a skill may call a workflow", async () => {
  const world = new World({
    "skills/both/skill.yaml": {
      steps: [{ skill: "v@^1" }, { name: "two", skill: "v@^2" }],
      result: "{{ steps.v.output }}{{ steps.two.output }}",
    },
  })
    .skill("v", "return 1", { version: "1.0.0" })
    .skill("v", "return 2", { version: "2.0.0" }, ".agents/skills")
    .skill("caller", "return context.call('both')", { permissions: ["skill:both"] });
  expect(await world.output("caller")).toBe("12");
});

test("`info --graph` draws each part, and no name can break the diagram", async () => {
  const first = { name: 'a"]-->x', skill: "a", when: "input.n > 0", fallback: [{ value: 1 }], undo: { skill: "a" } };
  const world = new World({ "flow.yaml": { steps: [first, { parallel: [{ skill: "a", each: "input.all" }] }] } }).skill(
    "a",
    "return 1",
  );
  expect((await world.cli(["info", "./flow.yaml", "--graph"])).stdout).toMatchInlineSnapshot(`
    "flowchart TD
      n0(["input"])
      n1{"input.n #62; 0"}
      n0 --> n1
      n2["a#34;#93;--#62;x<br/>a"]
      n1 -->|yes| n2
      n3("a value")
      n2 -.->|fallback| n3
      n4("a")
      n2 -.->|undo| n4
      n5[["a<br/>each of input.all"]]
      n2 --> n5
      n1 -->|no| n5
      n6(["result"])
      n5 --> n6
    "
  `);
  expect(await world.json(["info", "a", "--graph"])).toMatchObject({ status: 2 });
});

test("`run --parallel` runs skills at once on one input, and one failure stops no other", async () => {
  const input = (properties) => ({ input: { type: "object", properties, additionalProperties: false } });
  const { world } = await withService({
    "skills/first/skill.yaml": {
      steps: [act("a", { after: "b", give: "{{ input }}" })],
      ...input({ n: { type: "integer" } }),
    },
    "skills/second/skill.yaml": {
      steps: [act("b", { after: "a", give: "{{ input }}" })],
      ...input({ n: { type: "integer" }, s: {} }),
    },
  });
  world.skill("bad", "throw new Error('no')");
  const { status, stdout, stderr } = await world.cli([
    "run",
    "--parallel",
    "first",
    "bad",
    "--yes",
    "second",
    "--n",
    "2",
    "--s",
    "x",
  ]);
  expect([status, JSON.parse(stdout)]).toEqual([1, { first: { n: 2 }, second: { n: 2, s: "x" } }]);
  expect(stderr).toContain("`bad`: ");
  expect(await world.json(["run", "--parallel", "bad", "bad"])).toMatchObject({ error: { code: "usage" } });
});
