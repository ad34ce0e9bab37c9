import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CHECKOUT, World } from "../support/world.js";

const tsc = (folder) =>
  spawnSync(process.execPath, [join(CHECKOUT, "node_modules/typescript/bin/tsc"), "-p", folder], { encoding: "utf8" })
    .stdout;

test("`init` makes a skill that runs, is valid and type-checks, and overwrites nothing", async () => {
  const world = new World();
  expect((await world.cli(["init", "my-skill"])).stdout).toContain("skillcell run my-skill");
  expect(await world.cli(["run", "my-skill", "--name", "好"])).toEqual({
    status: 0,
    stdout: '{"greeting":"Hello, 好!"}\n',
    stderr: "",
  });
  expect(await world.cli(["validate", "--strict"])).toEqual({ status: 0, stdout: "ok       my-skill\n", stderr: "" });
  expect(tsc(world.path("skills/my-skill"))).toBe("");
  const before = world.tree();
  expect([
    (await world.json(["init", "my-skill"])).error.code,
    (await world.json(["init", "My Skill"])).error.code,
  ]).toEqual(["conflict", "usage"]);
  expect(world.tree()).toEqual(before);
});

test("`types` follows the schemas", async () => {
  const world = new World();
  await world.cli(["init", "./a"]);
  const node = {
    type: "object",
    description: "A */ node.",
    properties: { children: { type: "array", items: { $ref: "#/$defs/node" } } },
  };
  const properties = {
    "odd-name": { enum: ["x", 1, null] },
    n: { type: "integer", default: 1 },
    tree: { $ref: "#/$defs/node" },
    pair: { type: "array", prefixItems: [{ type: "string" }, { type: ["number", "null"] }], items: false, minItems: 2 },
    counts: { type: "object", additionalProperties: { type: "number" } },
    mixed: { type: "array", items: { anyOf: [{ type: "string" }, { type: "boolean" }] } },
    both: {
      allOf: [
        { anyOf: [{ required: ["a"] }, { required: ["b"] }] },
        { anyOf: [{ required: ["c"] }, { required: ["d"] }] },
      ],
    },
  };
  const uses = `import type { Input, SplitUpOutput } from "./skill.js";
    export const good: Input = { "odd-name": null, n: 1, tree: { children: [{}] }, pair: ["a", null], counts: { a: 1 }, mixed: ["a", true], both: { a: 1, d: 1 } };
    export const text: SplitUpOutput = await context.fs.readFile("a", "utf8");
    export const bad1: Input = { "odd-name": "y", n: 1 };
    export const bad2: Input = { "odd-name": 1 };
    export const bad3: Input = { "odd-name": 1, n: 1, pair: ["a"] };`;
  const input = { type: "object", properties, required: ["odd-name"], $defs: { node } };
  world.write({
    "a/skill.yaml": { entry: "execute.ts", input, actions: { "split-up": { output: { type: "string" } } } },
    "a/execute.ts": uses,
  });
  await world.cli(["types", "--write"], { cwd: "a" });
  expect(tsc(world.path("a")).match(/\w+\.ts\(\d+/g)).toEqual(["execute.ts(4", "execute.ts(5", "execute.ts(6"]);
  expect((await world.json(["types", "./a", "--out", "a/execute.ts"])).error.code).toBe("conflict");
});

test("`validate` finds what would stop a skill, with file and line, and runs nothing", async () => {
  const world = new World({
    "skills/gone/skill.yaml": "version: 1.0.0\nentry: exeucte.ts",
    "skills/gone/execute.ts": "",
  })
    .skill("syntax", "\nconst = 1")
    .skill("spins", "for (;;); export default 1", { dependencies: ["not-installed"] });
  const { status, skills, problems } = await world.json(["validate"]);
  expect([status, skills.map(({ ok }) => ok)]).toEqual([2, [false, true, false]]);
  expect(problems).toMatchObject([
    { path: world.path("skills/gone/skill.yaml"), line: 2, hint: "Did you mean `execute.ts`?" },
    { path: world.path("skills/syntax/execute.ts"), line: 3 },
  ]);
});
