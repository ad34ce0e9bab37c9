/*
 * Runs the `wasm32-wasip1` tests of https://github.com/WebAssembly/wasi-testsuite, each as a skill. The first argument is a
 * checkout of its branch `prod/testsuite-base`, and any others are names of tests.
 */
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { createRuntime } from "../dist/index.js";

const [suite, ...only] = process.argv.slice(2);
if (!suite) {
  console.error("Usage: node scripts/wasi-testsuite.mjs <checkout of the suite> [test…]");
  process.exit(2);
}
const tests = readdirSync(suite, { recursive: true })
  .filter((path) => basename(dirname(path)) === "wasm32-wasip1" && path.endsWith(".wasm"))
  .map((path) => join(suite, path.slice(0, -".wasm".length)))
  .filter((path) => only.length === 0 || only.includes(basename(path)));
const scratch = mkdtempSync(join(tmpdir(), "skillcell-wasi-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

/** Returns why a test fails, or nothing. */
async function problemOf(test, at) {
  const spec = existsSync(`${test}.json`) ? JSON.parse(readFileSync(`${test}.json`, "utf8")) : {};
  const { args = [], env = {}, root, exit_code: status = 0, stdout } = spec;
  const [workspace, skill] = ["workspace", "skill"].map((name) => join(scratch, String(at), name));
  for (const folder of [workspace, skill]) mkdirSync(folder, { recursive: true });
  if (root && existsSync(join(dirname(test), root))) cpSync(join(dirname(test), root), workspace, { recursive: true });
  cpSync(`${test}.wasm`, join(skill, "test.wasm"));
  const manifest = {
    name: "test",
    entry: "test.wasm",
    protocol: "text",
    args,
    environment: env,
    permissions: root ? ["fs-write"] : [],
    limits: { timeout: "2m" },
  };
  writeFileSync(join(skill, "skill.yaml"), JSON.stringify(manifest));
  const runtime = await createRuntime({ workspace, home: join(scratch, "home") });
  const { ok, output, error } = await runtime.run(skill, {}, { yes: true }).finally(() => runtime.close());
  if ((ok ? 0 : error.details.exitCode) !== status)
    return ok ? "It exited with 0." : `${error.message}\n${error.details.stderr ?? ""}`;
  return stdout === undefined || output === stdout ? undefined : `It printed ${JSON.stringify(output)}.`;
}

let passed = 0;
for (const [at, test] of tests.sort().entries()) {
  const problem = await problemOf(test, at);
  if (problem) console.log(`FAILED  ${basename(test)}: ${problem}`);
  else passed++;
}
console.log(`${passed} of ${tests.length} passed`);
