/** @module-tag real */
import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { allNeed } from "../../support/jailed.js";
import { serve } from "../../support/server.js";
import { CHECKOUT, World } from "../../support/world.js";

allNeed("bwrap");
const yes = { yes: true };

test("an entry that imports `node:fs` runs under Node, warm, with `context` and the grant", async () => {
  const { origin } = await serve();
  const code = `import { readFileSync } from "node:fs";
    import { execSync } from "node:child_process";
    import { note } from "./lib/note";
    let calls = 0;
    export async function execute({ path }, context) {
      console.log("logged"); execSync("echo printed", { stdio: "inherit" });
      return [++calls, note, readFileSync(path, "utf8"), await context.fs.readFile("data/a.txt", "utf8"), await (await fetch("${origin}")).text()];
    }`;
  const world = new World({
    "data/a.txt": "a",
    "b.txt": "b",
    "skills/a/lib/note.ts":
      'import fs from "fs"; export const note: string = fs.readFileSync(new URL("note.txt", import.meta.url), "utf8");',
    "skills/a/lib/note.txt": "beside",
  }).skill("a", code, { permissions: ["fs-read:data", `network:${origin}`] });
  const logs = [];
  const onLog = ({ message }) => logs.push(message);
  expect(await world.output("a", { path: "data/a.txt" }, { yes: true, onLog })).toEqual([1, "beside", "a", "a", "ok"]);
  expect(logs.sort()).toEqual(["logged", "printed"]);
  const error = await world.error("a", { path: "b.txt" }, yes);
  expect(error).toMatchObject({
    code: "skill_failed",
    details: { stack: expect.stringContaining("skills/a/execute.ts:7") },
  });
  expect((await world.output("a", { path: "data/a.txt" }, yes))[0]).toBe(3);
});

test.for([
  ["for (;;);", "cpu"],
  ["for (const kept = []; ; ) kept.push(Buffer.alloc(1 << 20, 1));", "memory"],
  ["await new Promise(() => {});", "timeout"],
  ['return "x".repeat(1 << 20);', "output"],
])("Node in a jail is held to its limits: %s", async ([code, limit]) => {
  const limits = { cpu: "1500ms", memory: "96MB", output: "100KB", timeout: limit === "timeout" ? "2s" : "20s" };
  const world = new World().skill("a", `if (input.bad) { ${code} } return 1;`, { isolation: "jail", limits });
  expect((await world.error("a", { bad: true })).details.limit).toBe(limit);
  expect(await world.output("a")).toBe(1);
});

test.for([
  ["main.cjs", 'if (require.main === module) console.log(require("fs").readFileSync(0, "utf8"));'],
  ["main.ts", "for await (const chunk of process.stdin) process.stdout.write(chunk as Buffer);"],
])("an entry that exports nothing is a program: %s", async ([entry, code]) => {
  const world = new World({ "skills/a/skill.yaml": { entry }, [`skills/a/${entry}`]: code });
  expect(await world.output("a", { text: "好" })).toEqual({ text: "好" });
});

test.for(["skills/a", "."])("a native addon loads from %s/node_modules", async (place) => {
  const code = `import sharp from "sharp";
    export default async () => (await sharp(await sharp({ create: { width: 40, height: 20, channels: 3, background: "red" } }).resize(10).png().toBuffer()).metadata()).height;`;
  const world = new World().skill("a", code);
  for (const name of ["sharp", "@img", "semver", "detect-libc"])
    cpSync(join(CHECKOUT, "node_modules", name), world.path(`${place}/node_modules/${name}`), { recursive: true });
  expect((await world.error("a")).hint).toContain("isolation: jail");
  world.skill("a", code, { isolation: "jail", permissions: ["dns"] });
  await world.cli(["approve", "a", "--yes"]);
  expect(await world.output("a")).toBe(5);
  world.write({ [`${place}/node_modules/@img/colour/added.js`]: "" });
  expect((await world.json(["run", "a"])).error.code).toBe("approval_required");
});

test("`engines.node` binds a jail, and `isolation: cell` refuses one", async () => {
  const world = new World()
    .skill("a", "return 1", { isolation: "jail", engines: { node: ">=99" } })
    .skill("b", 'import "node:fs"; export default () => 1', { isolation: "cell" });
  for (const name of ["a", "b"]) expect((await world.error(name)).code).toBe("incompatible");
});

const WITH_FLAGS = `#!/usr/bin/env node
const [verb, ...rest] = process.argv.slice(2);
const properties = { user_name: { type: "string" }, loud: { type: "boolean" }, count: { type: "integer" } };
if (verb === "schema") console.log(JSON.stringify({ name: "greet_user", input_schema: { type: "object", properties } }));
else if (verb === "--help") console.log("Usage: greeter [command]\\n\\nCommands:\\n  schema          Print it\\n  greet [options]  Greet someone,\\n                  politely\\n  help [command]  Help");
else if (rest[0] === "--help") console.log("--user-name <name>\\n--loud\\n--count <n>");
else if (verb !== "greet") process.exit(1);
else console.log(JSON.stringify(rest.length ? { result: rest } : { error: { code: 1, message: "Nobody." } }));`;

test("a package lists under its own name until it is probed, and then by its contract", async () => {
  const world = new World({
    "skills/x/package.json": { name: "@scope/greeter", bin: "cli.js" },
    "skills/x/cli.js": WITH_FLAGS,
  });
  const names = async () =>
    (await world.json(["list"])).skills.filter(({ scope }) => scope === "workspace").map(({ name }) => name);
  expect(await names()).toEqual(["greeter"]);
  expect((await world.json(["run", "greeter", "--user_name=-x y", "--loud", "--count", "2"])).output).toEqual([
    "--user-name=-x y",
    "--loud",
    "--count=2",
  ]);
  expect(await names()).toEqual(["greet_user"]);
  expect((await world.error("greeter", { count: "many" })).code).toBe("invalid_input");
  expect((await world.error("greet_user")).message).toBe("Nobody.");
  world.write({ "skills/x/cli.js": "console.log('no contract')" });
  expect(await names()).toEqual(["greeter"]);
  expect((await world.json(["run", "greeter"])).error.code).toBe("invalid_manifest");
});
