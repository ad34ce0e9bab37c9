import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CHECKOUT, World } from "../support/world.js";

const script = (name, ...args) =>
  spawnSync(process.execPath, [join(CHECKOUT, "scripts", name), ...args], { cwd: CHECKOUT, encoding: "utf8" });

test("the package exports only this", async () => {
  expect(Object.keys(JSON.parse(readFileSync(join(CHECKOUT, "package.json"), "utf8")).exports)).toEqual([
    ".",
    "./testing",
    "./langchain",
    "./ai-sdk",
    "./package.json",
  ]);
  expect(Object.keys(await import("../../dist/index.js"))).toEqual(["createRuntime"]);
});

test("`run` gives a result for any misuse, and never throws", async () => {
  const world = new World().skill("a", "console.log(1); return 1");
  const onLog = () => {
    throw new Error("listener");
  };
  const misuses = [
    [undefined],
    [""],
    ["a/b"],
    ["a", {}, { allow: "dns" }],
    ["a", {}, { signal: 1 }],
    ["a", {}, { onLog }],
    ["a", { f: Symbol() }],
    ["a", {}, { signal: AbortSignal.abort() }],
  ];
  const codes = [];
  for (const args of misuses) codes.push((await world.error(...args)).code);
  expect(codes).toEqual([...Array(6).fill("usage"), "invalid_input", "cancelled"]);
});

test("a program that forgets `close` still ends", () => {
  const world = new World().skill("a", "return 1");
  const program = `import(${JSON.stringify(join(CHECKOUT, "dist/index.js"))}).then(async (m) => console.log((await (await m.createRuntime()).run("a")).output))`;
  expect(
    spawnSync(process.execPath, ["-e", program], {
      cwd: world.workspace,
      env: world.env({ NO_COLOR: "1" }),
      encoding: "utf8",
      timeout: 30_000,
    }),
  ).toMatchObject({ status: 0, stdout: "1\n" });
});

test("the check on layers refuses an import from above or beside, a cycle, and one past the runtime's entry", () => {
  const world = new World({
    "src/policy/a.ts":
      'import type { A } from "../runtime/index.js"; import "../contract/a.js"; await import("../storage/a.js");',
    "src/guest/a.ts": 'import "../contract/a.js";',
    "src/cli/a.ts": 'import "../runtime/a.js";',
    "src/runtime/a.ts": 'import type { A } from "./index.js";',
    "src/runtime/index.ts": 'export type { A } from "./a.js";',
    "src/contract/a.ts": "",
    "src/storage/a.ts": "",
  });
  const cruise = join(CHECKOUT, "node_modules/dependency-cruiser/bin/dependency-cruise.mjs");
  const args = [cruise, "--config", join(CHECKOUT, ".dependency-cruiser.cjs"), "--output-type", "json", "src"];
  const { stdout } = spawnSync(process.execPath, args, { cwd: world.workspace, encoding: "utf8" });
  const found = JSON.parse(stdout).summary.violations.map(({ rule, from, to }) => `${rule.name}: ${from} ${to}`);
  expect(found.sort()).toEqual([
    "guest-shares-messages: src/guest/a.ts src/contract/a.ts",
    "layers: src/policy/a.ts src/runtime/index.ts",
    "layers: src/policy/a.ts src/storage/a.ts",
    "no-cycles: src/runtime/a.ts src/runtime/index.ts",
    "runtime-entry: src/cli/a.ts src/runtime/a.ts",
  ]);
});

test("the command reference is what the code generates", () => {
  expect(script("command-reference.mjs").stdout).toBe(readFileSync(join(CHECKOUT, "docs/commands.md"), "utf8"));
});

test("no source takes a name from `await import()` of a CommonJS package, which a split build leaves undefined", () => {
  const apart = readdirSync(join(CHECKOUT, "dist")).flatMap((name) => /^package-(.*)\.cjs$/.exec(name)?.[1] ?? []);
  const sources = readdirSync(join(CHECKOUT, "src"), { recursive: true }).filter((name) => name.endsWith(".ts"));
  const taken = sources.flatMap((name) => [
    ...readFileSync(join(CHECKOUT, "src", name), "utf8").matchAll(
      /\{ (?!default)[^{}]*\} = await import\("@?([^"]+)"\)/g,
    ),
  ]);
  expect(taken.map(([, name]) => name.replace("/", "-")).filter((name) => apart.includes(name))).toEqual([]);
});
