/** @module-tag real */
import { existsSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { locked, notes } from "../../install/support.js";
import { allNeed } from "../../support/jailed.js";
import { World } from "../../support/world.js";
import { npmRegistry } from "./indexes.js";
import { FOLDER, installed } from "./skills.js";

allNeed("bwrap", "npm");

const PRINTS = 'import version from "dep"; console.log(version)';
/** Without a `bun` or `tsx` that this machine may have. */
const PATH = process.env.PATH.split(":")
  .filter((folder) => !["bun", "tsx"].some((name) => existsSync(`${folder}/${name}`)))
  .join(":");

describe.for(["run", "exec"])("%s", (verb) => {
  test("Node and Deno get the locked packages of `scripts/package.json`, and not the project's", async () => {
    const [registry, outside] = [await npmRegistry(), new World()];
    registry.publish("dep", "1.0.0", { scripts: { postinstall: `touch ${outside.path("mark")}` } });
    const files = {
      "scripts/package.json": { dependencies: { dep: "^1", gone: "1", forked: "github:a/forked" } },
      "scripts/a.mjs": PRINTS,
      "scripts/b.cjs": 'console.log(require("dep/package.json").version)',
      "scripts/c.ts": 'import version from "dep"; const text: string = version; console.log(text)',
      "deno/d.ts": 'import version from "npm:dep@1"; console.log(version as string)',
    };
    const lines = ["node $/scripts/a.mjs", "node $/scripts/b.cjs", "deno run $/scripts/c.ts", "deno -A $/deno/d.ts"];
    const lock = (await installed(verb, files, lines, registry.env)).world.read("skillcell.lock");
    registry.publish("dep", "1.1.0");
    const { world, output } = await installed(verb, files, lines, registry.env, { lock });
    world.write({ "node_modules/dep/package.json": { version: "9" }, "node_modules/dep/index.js": "exports.a = 9" });
    world.write({ [`${FOLDER}/scripts/__pycache__/a.pyc`]: "" });
    const before = world.tree(FOLDER);
    for (const line of lines) expect(await output(line), line).toBe("1.0.0");
    expect([world.tree(FOLDER), existsSync(outside.path("mark"))]).toEqual([before, false]);
  });

  test("`npx -y bun`, `bun` and `npx tsx` start a runtime that is installed and locked beforehand", async () => {
    const registry = await npmRegistry();
    const binary = `@oven/bun-${process.platform}-${process.arch}`;
    registry.publish(binary, "1.0.0", {}, { "bin/bun": '#!/bin/sh\necho "bun $(basename "$1")"' });
    registry.publish("bun", "1.0.0", { bin: { bun: "bin/bun.exe" }, optionalDependencies: { [binary]: "1.0.0" } });
    const cli = 'console.log("tsx", process.argv[2].split("/").at(-1))';
    registry.publish("tsx", "4.0.0", { bin: "cli.mjs" }, { "cli.mjs": cli });
    const files = { "SKILL.md": notes("a", "Run `npx -y bun a.ts` or `npx tsx a.ts`."), "a.ts": "" };
    const lines = ["npx -y bun $/a.ts", "bun $/a.ts", "npx tsx $/a.ts"];
    const { world, output } = await installed(verb, files, lines, { ...registry.env, PATH });
    expect(Object.keys(locked(world).a.dependencies)).toEqual(["bun@latest", "tsx@latest"]);
    expect(await Promise.all(lines.map(output))).toEqual(["bun a.ts", "bun a.ts", "tsx a.ts"]);
  });
});

test("packages need approval, and then serve the agent's own script, their commands and `npm install`", async () => {
  const registry = await npmRegistry();
  registry.publish("dep", "1.0.0", { bin: { greet: "cli.js" } }, { "cli.js": 'console.log("hello")' });
  const world = new World({
    "skills/a/SKILL.md": notes("a"),
    "skills/a/package.json": { dependencies: { dep: "^1" } },
    "skills/a/a.mjs": PRINTS,
    "mine.mjs": PRINTS,
  });
  const options = { env: registry.env, stdin: "" };
  const line = ["-c", 'node mine.mjs && npx greet && cd "$SKILL_DIR" && npm install --silent && node a.mjs'];
  expect(await world.cli(["exec", "a", ...line], options)).toMatchObject({
    status: 125,
    stderr: expect.stringContaining("dep@^1"),
  });
  expect(registry.requests).toEqual([]);
  expect((await world.cli(["exec", "a", "--yes", ...line], options)).stdout).toBe("1.0.0\nhello\n1.0.0\n");
});

test("where nothing can be mounted, an import still finds its package", async () => {
  const registry = await npmRegistry();
  registry.publish("dep", "1.0.0");
  const world = new World({
    "skills/a/skill.yaml": { command: ["node", "{{ skill.dir }}/a.mjs"], protocol: "text" },
    "skills/a/package.json": { dependencies: { dep: "^1" } },
    "skills/a/a.mjs": PRINTS,
  });
  const answer = await world.json(["run", "a", "--yes", "--unsandboxed"], { env: registry.env });
  expect(answer.output).toBe("1.0.0\n");
});

test("a locked package installs though the registry lacks one of its optional packages", async () => {
  const registry = await npmRegistry();
  registry.publish("here", "2.0.0");
  const optionalDependencies = { here: "2.0.0", elsewhere: "2.0.0" };
  registry.publish("dep", "1.0.0", { optionalDependencies }, { "index.js": 'export { default } from "here"' });
  const files = { "package.json": { dependencies: { dep: "^1" } }, "a.mjs": PRINTS };
  const { output } = await installed("exec", files, [], registry.env);
  expect(await output("node $/a.mjs")).toBe("2.0.0");
});

test("a package that is declared by a tag stays at its locked version after the tag moves", async () => {
  const registry = await npmRegistry();
  registry.publish("inner", "1.0.0");
  registry.publish(
    "dep",
    "1.0.0",
    { dependencies: { inner: "latest" } },
    { "index.js": 'export { default } from "inner"' },
  );
  const files = { "package.json": { dependencies: { dep: "latest" } }, "a.mjs": PRINTS };
  const { output } = await installed("exec", files, [], registry.env);
  for (const name of ["inner", "dep"]) registry.publish(name, "2.0.0");
  expect(await output("node $/a.mjs")).toBe("1.0.0");
});
