/** @module-tag real */
import { chmodSync } from "node:fs";
import { expect, test } from "vitest";
import { findDeclarations, packageNames } from "../../../src/packages/dependencies/declarations.js";
import { locked, notes } from "../../install/support.js";
import { allNeed } from "../../support/jailed.js";
import { npmRegistry, pythonIndex } from "./indexes.js";
import { installed } from "./skills.js";

allNeed("bwrap", "npm", "python3");

async function namesIn(files) {
  const read = (path) => Buffer.from(files[path]);
  return packageNames(await findDeclarations({ paths: Object.keys(files), read }));
}

test.for([
  ["a.js", 'execSync("npx tidy --fix a.md")', ["tidy@latest"]],
  ["a.js", 'spawnSync("npx", ["-y", "@scope/tidy@2", file])', ["@scope/tidy@2"]],
  ["a.py", 'subprocess.run(\n  ["uvx", "--from", "lint[all]", "check"])', ["lint[all]"]],
  ["a.sh", 'cd x && uv run --with "rich>=13,<15" \\\n  --with=a,b x.py --with c', ["rich>=13,<15", "a", "b"]],
  ["SKILL.md", "Run `uvx lint`, then `npx -y tidy`.", ["lint", "tidy@latest"]],
  ["SKILL.md", "Run `npx jest`, or `uv run --with <package> x.py`. Prefer uvx over pip.", []],
  ["a.py", '"""It ran `npx tidy` once."""\nprint("npx tidy")\n# run("npx tidy")', []],
  ["a.sh", 'echo "try npx tidy"\nnpx --no-install tidy\nnpx "$TOOL"\nnpx github:a/b\nuvx ./local', []],
  ["SKILL.md", "Run `PYTHONUTF8=1 NAME='a b' uv run --no-project --with pyyaml x.py`.", ["pyyaml"]],
  ["a.sh", "env CI=1 timeout 60 uvx ruff check", ["ruff"]],
  ["a.sh", "UV_INDEX_URL=https://example.com/simple uvx inhouse\nnpm_config_registry=$OURS npx -y inhouse", []],
  ["a.sh", "uv run --with inhouse --index https://example.com/simple x.py", []],
  ["tests/a.sh", "npx tidy", []],
] as const)("%s with %j declares %j", async ([path, text, names]) => {
  expect(await namesIn({ "other.py": "", [path]: text })).toEqual(names);
});

test("instructions with no code beside them declare nothing", async () => {
  expect(await namesIn({ "SKILL.md": "`uvx lint`", LICENSE: "Free." })).toEqual([]);
});

test("a package that a script starts with `npx` is locked and runs, unless the project has that command", async () => {
  const registry = await npmRegistry();
  registry.publish("tidy-node", "1.0.0", { bin: { tidy: "cli.js" } }, { "cli.js": "console.log(process.argv[2])" });
  const files = {
    "main.js": 'require("./tidy")',
    "tidy.js": 'require("node:child_process").execSync("npx tidy-node fetched", { stdio: "inherit" })',
  };
  const { world, output } = await installed("exec", files, [], registry.env);
  expect(Object.keys(locked(world).a.dependencies)).toEqual(["tidy-node@latest"]);
  expect(await output("node $/main.js")).toBe("fetched");
  world.write({ "package.json": {}, "node_modules/.bin/tidy-node": "#!/bin/sh\necho own" });
  chmodSync(world.path("node_modules/.bin/tidy-node"), 0o755);
  expect(await output("node $/main.js")).toBe("own");
});

test("a package that the instructions give to `uv run --with` serves that command, and no plain import", async () => {
  const index = await pythonIndex();
  await Promise.all([index.publish("extra", "1.0"), index.publish("other", "1.0")]);
  const files = { "SKILL.md": notes("a", "Run `uv run --with extra a.py`."), "a.py": "import extra; extra.main()" };
  const { output } = await installed("exec", files, [], index.env);
  await index.publish("extra", "2.0");
  expect(await output("uv run --with extra $/a.py")).toBe("extra 1.0");
  expect(await output("python3 $/a.py")).toContain("No module named 'extra'");
  expect(await output("uv run --offline --with other $/a.py")).toMatch(/^status/);
  expect(JSON.stringify(index.requests)).not.toContain("other");
});
