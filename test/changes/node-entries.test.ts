/** @module-tag real */
import { expect, test } from "vitest";
import { needsOverlay } from "../runners/exec/support.js";
import { World } from "../support/world.js";

const yes = { yes: true };

function worldOf(context, body, keys = {}) {
  needsOverlay(context);
  const code = `import fs from "node:fs"; let calls = 0; export async function execute(input, context) { calls++; ${body} }`;
  return new World({ "report.txt": "whole", "old/a": "" }).skill("a", code, { permissions: ["fs-write"], ...keys });
}

test.for([
  'fs.writeFileSync("report.txt", "half"); throw new Error("boom")',
  'fs.createWriteStream("report.txt").end("half"); return 1',
])("an entry under Node that fails leaves the file whole: %s", async (body, context) => {
  const world = worldOf(context, body);
  expect([(await world.error("a", {}, yes)).code, world.read("report.txt")]).toEqual(["skill_failed", "whole"]);
});

test("its writes land with its success, and can be undone", async (context) => {
  const world = worldOf(context, 'fs.appendFileSync("report.txt", "!"); return 1');
  const { run } = await world.run("a", {}, yes);
  expect(world.read("report.txt")).toBe("whole!");
  await world.cli(["runs", "undo", run.id]);
  expect(world.read("report.txt")).toBe("whole");
});

test("what an overlay cannot do is explained, and `writes: direct` keeps the entry warm", async (context) => {
  const body = 'if (calls === 1) fs.renameSync("old", "new"); return calls';
  const logs = [];
  await worldOf(context, body).error("a", {}, { ...yes, onLog: ({ message }) => logs.push(message) });
  expect(logs.join()).toContain("writes: direct");
  const world = worldOf(context, body, { writes: "direct" });
  expect([await world.output("a", {}, yes), await world.output("a", {}, yes)]).toEqual([1, 2]);
});

test.for([
  'return context.fs.readFile("report.txt", "utf8")',
  'const { fs: files } = context; return files.readFile("report.txt", "utf8")',
  'return (await context.exec("cat", ["report.txt"])).stdout',
])("`context` sees what the entry has written: %s", async (line, context) => {
  const world = worldOf(context, `fs.writeFileSync("report.txt", "new"); ${line}`, {
    permissions: ["fs-write", "exec:cat"],
  });
  expect(await world.output("a", {}, yes)).toBe("new");
});
