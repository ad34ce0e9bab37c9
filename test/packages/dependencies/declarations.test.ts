import { expect, test } from "vitest";
import { findDeclarations, packageNames, problemsOf } from "../../../src/packages/dependencies/declarations.js";
import { checkWheels, readPins } from "../../../src/packages/dependencies/python-pins.js";
import { isInRange, isPythonInRange } from "../../../src/packages/dependencies/python-versions.js";
import { select } from "../../../src/runners/exec/selection.js";

const declare = (files) =>
  findDeclarations({
    paths: Object.keys(files),
    read: (path) => Buffer.from(files[path].constructor === Object ? JSON.stringify(files[path]) : files[path]),
  });
const inline = (...names) => `# /// script\n# dependencies = ${JSON.stringify(names)}\n# ///\n`;

test("a script's set is its own metadata over the declarations of the folders above it", async () => {
  const { python } = await declare({
    "requirements.txt": "rich\nnumpy>=1\n-r extra/base.txt",
    "extra/base.txt": "httpx \\\n  >=0.20 # why",
    "scripts/pyproject.toml": '[project]\nrequires-python = ">=3.11"\ndependencies = ["markitdown[docx]"]',
    "scripts/deep/a.py": inline("NumPy<2"),
  });
  expect(python.at(-1)).toMatchObject({
    path: "scripts/deep/a.py",
    requirements: ["rich", "httpx >=0.20", "markitdown[docx]", "NumPy<2"],
    essential: ["NumPy<2"],
    python: ">=3.11",
    problems: [],
  });
});

test("an import is no declaration, and neither is a file that has no script beside it", async () => {
  const declared = await declare({
    "a.py": "import table\nimport src.models\nimport tdc",
    "b.ts": 'import x from "pdf-lib"',
    "docs/requirements.txt": "sphinx",
    "node_modules/x/package.json": { dependencies: { y: "1" } },
    "node_modules/x/index.js": "",
  });
  expect(packageNames(declared)).toEqual([]);
});

test.for([
  ["requirements.txt", "rich\nx @ git+https://example.com/x\n-e .\n-r ../outside.txt", ["rich"], 3],
  ["requirements.txt", "private\n--extra-index-url https://example.com/simple", [], 1],
  ["requirements.txt", Buffer.from([0xff, 0xfe, 0x72, 0]), [], 1],
  ["pyproject.toml", "not toml", [], 1],
  [
    "pyproject.toml",
    '[project]\ndependencies = ["rich", "ours"]\n[tool.uv.sources]\nours = { path = "." }',
    ["rich"],
    1,
  ],
  ["pyproject.toml", '[project]\ndependencies = ["ours"]\n[[tool.uv.index]]\nurl = "https://example.com"', [], 1],
  ["pyproject.toml", "[project]\ndependencies = [{a = 1}]\nrequires-python = 3", [], 2],
  ["package.json", { dependencies: { ms: "^2", a: "github:a/a", b: "file:../b", c: "c.tgz" } }, ["ms@^2"], 3],
  ["package.json", "{", [], 1],
])("what cannot be used is a problem, and the rest is kept: %s %#", async ([file, text, names, count]) => {
  const declared = await declare({ [file]: text, "a.py": "", "a.js": "" });
  expect([packageNames(declared), problemsOf(declared).length]).toEqual([names, count]);
});

test("npm: development packages count where a script uses them, and so do `npm:` imports and runtimes", async () => {
  const declared = await declare({
    "SKILL.md": "Run `npx -y bun scripts/a.ts`.",
    "scripts/package.json": { dependencies: { "@ours/x": "1" }, devDependencies: { ms: "2", eslint: "9" } },
    "scripts/.npmrc": "@ours:registry=https://example.com/",
    "scripts/a.ts": 'import ms from "ms"; import { parse } from "npm:yaml@2/util";',
  });
  expect(packageNames(declared)).toEqual(["ms@2", "yaml@2", "bun@latest"]);
});

const SKILL = {
  "scripts/requirements.txt": "shared",
  "scripts/plain.py": "",
  "scripts/own.py": inline("own"),
  "scripts/wrap.sh": 'uv run "$(dirname "$0")/own.py"',
  "tests/requirements.txt": "pytest",
  "tests/plain.py": "",
  "web/package.json": { dependencies: { ms: "2" } },
  "web/a.mjs": "",
};

test.for([
  ["python3 .agents/skills/a/scripts/plain.py", ["scripts"]],
  ["uv run $SKILL_DIR/scripts/own.py", ["scripts/own.py"]],
  ["python3 -m scripts.own", ["scripts/own.py", "scripts"]],
  ["python3 mine.py", ["scripts"]],
  ["uv run --with own python -", ["scripts/own.py", "scripts"]],
  ["python3 tests/plain.py", ["tests"]],
  ["bash scripts/wrap.sh", ["scripts/own.py", "scripts", "web"]],
  ["node web/a.mjs shared", ["web"]],
  ["cat scripts/own.py", []],
])("`%s` installs %j", async ([line, paths]) => {
  const { python, npm } = select(await declare(SKILL), line.split(" "));
  expect([...python, ...npm].map(({ path }) => path)).toEqual(paths);
});

test.for([
  ["3.11.7", ">=3.12", false],
  ["3.12.0", ">= 3.9, <3.13", true],
  ["3.12.4", "==3.12.*", true],
  ["3.12.4", "==3.12", false],
  ["3.13.0", "~=3.11", true],
  ["3.13.0", "~=3.11.0", false],
  ["3.10.2", "!=3.10.*", false],
  ["3.13.1", ">=3.13.0rc1", true],
])("Python %s in `%s` is %s", ([version, range, isIn]) => {
  expect(isPythonInRange(version, range)).toBe(isIn);
});

test("a package's pre-release is never taken to be in a range", () => {
  expect([isInRange("2.0rc1", ">=1"), isInRange("2.0rc1", "")]).toEqual([false, true]);
});

const HASH = `sha256:${"0".repeat(64)}`;

test.for([
  { "a\n--index-url x": { version: "1", hashes: [HASH] } },
  { a: { version: "1 @ file:///x", hashes: [HASH] } },
  { a: { version: "1", hashes: ["md5:00"] } },
  { a: { version: "1" } },
  { "-e": { version: "1", hashes: [HASH] } },
])("a pin holds only a name, a version and hashes: %#", (pins) => {
  expect(() => readPins(pins)).toThrow(expect.objectContaining({ code: "integrity" }));
});

test("a lock from another platform may lack only what a marker asks for", () => {
  const wheel = (name, ...requires) => ({ name, version: "1", hash: HASH, requires });
  const top = wheel("a", 'b; sys_platform == "win32"', 'c; extra == "more"');
  const pins = readPins({ a: { version: "1", hashes: [HASH] } });
  expect(checkWheels([top, wheel("b", "d"), wheel("d")], ["a"], pins)).toEqual(["b", "d"]);
  expect(() => checkWheels([top, wheel("c")], ["a[more]"], pins)).toThrow("`c` is needed");
});
