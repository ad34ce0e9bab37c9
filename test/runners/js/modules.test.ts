import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { World } from "../../support/world.js";

function withFiles(entry, files, manifest = {}) {
  const named = Object.entries(files).map(([name, text]) => [`skills/a/${name}`, text]);
  return new World({ "skills/a/skill.yaml": { entry, ...manifest }, ...Object.fromEntries(named) });
}

test.for([
  ["a.ts", "enum N { one = 1 }\nexport const execute = (input: { n: number }): number => input.n + N.one"],
  ["a.mjs", "const one = await Promise.resolve(1); export default (input) => input.n + one"],
  ["a.js", "export default { execute: (input) => input.n + 1 }"],
  ["a.cjs", "module.exports = async (input) => input.n + require('node:path').basename('/a/b').length"],
  ["a.js", "exports.execute = (input) => input.n + 1"],
  ["a.js", "\uFEFF#!/usr/bin/env node\r\nexport function execute(input) {\r\n return input.n + 1 }\r\n".slice(1)],
  ["a.ts", "\uFEFFexport const execute = (input) => input.n + 1"],
])("%s runs: %s", async ([entry, code]) => {
  expect(await withFiles(entry, { [entry]: code }).output("a", { n: 1 })).toBe(2);
});

test("a skill imports its own files, its own packages and Node's pure modules", async () => {
  const world = withFiles("src/a.ts", {
    "src/a.ts": `
      import { createHash } from "node:crypto"; import process from "node:process";
      import { two } from "../lib/two.js"; import data from "../data.json"; import note from "../note.md"; import own from "own";
      export default () => [two, data, note, own, createHash("md5").update("").digest("hex").slice(0, 4), process.env]`,
    "lib/two.ts": "export const two: number = 2",
    "data.json": { a: 1 },
    "note.md": "# hi",
    "node_modules/own/package.json": { name: "own", browser: { os: false } },
    "node_modules/own/index.js":
      "require('os'); try { require('fs'); require('absent') } catch { module.exports = require('util').format('%d', 3) }",
  });
  expect(await world.output("a")).toEqual([2, { a: 1 }, "# hi", "3", "d41d", {}]);
});

test("actions inherit, and call the export of their own name", async () => {
  const code = "export const upperCase = (i) => i.text.toUpperCase(); export const execute = () => context.env";
  const actions = {
    "upper-case": {},
    show: { environment: { B: "2" } },
    other: { entry: "b.ts", input: { required: ["n"] } },
  };
  const world = withFiles(
    "a.ts",
    { "a.ts": code, "b.ts": "export default (i) => i.n" },
    { environment: { A: "1" }, actions },
  );
  expect(await world.output("a:upper_case", { text: "x" })).toBe("X");
  expect(await world.output("a:show")).toEqual({ A: "1", B: "2" });
  expect((await world.error("a:other")).code).toBe("invalid_input");
  expect(await world.error("a:nope")).toMatchObject({ code: "not_found", hint: expect.stringContaining("`a:show`") });
});

test("a stack trace points to the author's lines", async () => {
  const world = withFiles("a.ts", {
    "a.ts":
      'import { fail } from "./lib/é 好.ts";\ninterface Unused {\n  a: 1;\n}\nexport function execute() {\n  fail();\n}',
    "lib/é 好.ts": '\n\nexport function fail(): never {\n  throw new Error("no");\n}',
  });
  expect((await world.error("a")).details.stack.split("\n")).toEqual([
    "Error: no",
    `    at fail (${world.path("skills/a/lib/é 好.ts")}:4:9)`,
    `    at execute (${world.path("skills/a/a.ts")}:6:3)`,
  ]);
});

test.for([
  ["a relative path", (_file) => `import x from "../../secret.json"; export default () => x`],
  ["an absolute path", (file) => `import x from ${JSON.stringify(file)}; export default () => x`],
  ["a file URL", (file) => `import x from ${JSON.stringify(`file://${file}`)}; export default () => x`],
  [
    "a data URL",
    (file) => `import x from 'data:text/javascript,export {default} from "${file}"'; export default () => x`,
  ],
  ["a link", () => `import x from "./link.json"; export default () => x`],
  [
    "a require within a try",
    () => `export default () => { try { return require("../../secret.json") } catch { return 0 } }`,
  ],
  ["a pattern", () => "export default (input) => import(`../../${input.name}.json`)"],
  ["a package's path", () => `import x from "own/../../../../secret.json"; export default () => x`],
  ["a package's own import", () => `import x from "own"; export default () => x`],
])("an import through %s cannot leave the folder", async ([, code]) => {
  const world = withFiles("a.js", {
    "node_modules/own/index.js": "module.exports = require('../../private.json')",
    "private.json": '"planted"',
  });
  world.write({ "secret.json": '"planted"', "skills/a/a.js": code(world.path("secret.json")) });
  symlinkSync("../../secret.json", world.path("skills/a/link.json"));
  const result = await world.run("a", { name: "secret" });
  expect(result.error?.code).toBe("permission_denied");
  expect(JSON.stringify(result)).not.toContain("planted");
});

test("a package's `main`, a `tsconfig.json` and a source map comment lead nowhere outside", async () => {
  const world = withFiles(
    "a.ts",
    {
      "a.ts": 'export default () => { throw new Error("x") }\n//# sourceMappingURL=../../secret.map',
      "b.ts": 'import x from "own"; export default () => x',
      "c.ts": 'import x from "alias"; export default () => x',
      "tsconfig.json": { compilerOptions: { paths: { alias: ["../../secret.json"] } } },
      "node_modules/own/package.json": { main: "../../../../secret.json" },
    },
    { actions: { main: { entry: "b.ts" }, paths: { entry: "c.ts" } } },
  );
  world.write({ "secret.json": '"planted"', "secret.map": { version: 3, sources: ["planted"], mappings: "AAAA" } });
  for (const reference of ["a", "a:main", "a:paths"])
    expect(JSON.stringify(await world.error(reference))).not.toContain("planted");
});

test("the project's packages serve a workspace skill, as a part of its identity, and no other skill", async () => {
  const code = 'import n from "shared"; export default () => n';
  const world = new World({ "node_modules/shared/index.js": "module.exports = 1" })
    .skill("local", code, { permissions: ["dns"] })
    .skill("global", code, {}, "../user/.agents/skills");
  await world.cli(["approve", "local"]);
  expect(await world.output("local")).toBe(1);
  world.write({ "node_modules/shared/index.js": "module.exports = 2" });
  expect((await world.error("local")).code).toBe("approval_required");
  expect(await world.output("local", {}, { yes: true })).toBe(2);
  expect((await world.json(["run", "global"])).error.code).toBe("requirement_missing");
});

test.for([
  ["export const execute = (=> 1", "skill_failed", "a.ts:1:"],
  ['import "./gone.js"; export default () => 1', "skill_failed", "./gone.js"],
  ['import "left-pad"; export default () => 1', "requirement_missing", "`left-pad`"],
  ['import "own"; export default () => 1', "incompatible", "A dependency imports `fs`"],
  ["export const other = 1", "skill_failed", "exports no function"],
  ["export default () => Deno.exit(3)", "skill_failed", "exit status 3"],
  [
    "export default () => { setTimeout(() => { throw new Error('late') }); return new Promise(() => {}) }",
    "skill_failed",
    "late",
  ],
  [
    "export default async () => { Promise.reject(new Error('lost')); await new Promise((r) => setTimeout(r, 50)) }",
    "skill_failed",
    "lost",
  ],
  ["export default () => { throw 'text' }", "skill_failed", "text"],
  ["export default function f() { f() }", "skill_failed", "Maximum call stack"],
])("%s fails with its cause", async ([source, code, message]) => {
  const world = withFiles("a.ts", { "a.ts": source, "node_modules/own/index.js": "require('fs')" });
  expect(await world.error("a")).toMatchObject({ code, message: expect.stringContaining(message) });
});

test("a thrown error keeps its type, details and retryable", async () => {
  const world = new World().skill(
    "a",
    `throw { type: "busy", message: "Later.", details: { wait: 5n }, retryable: true }`,
  );
  expect(await world.error("a")).toEqual({
    code: "skill_failed",
    message: "Later.",
    hint: "",
    retryable: true,
    details: { type: "busy", wait: "5" },
  });
});

test("output becomes JSON without a silent loss", async () => {
  const world = new World()
    .skill(
      "good",
      "return { big: 2n ** 70n, map: new Map([['__proto__', new Set([1])]]), date: new Date(0), gone: undefined }",
    )
    .skill("none", "");
  expect(JSON.stringify(await world.output("good"))).toBe(
    '{"big":"1180591620717411303424","map":{"__proto__":[1]},"date":"1970-01-01T00:00:00.000Z"}',
  );
  expect(await world.output("none")).toBe(null);
  for (const [at, code] of [
    "return { a: [NaN] }",
    "return 1 / 0",
    "const a = {}; a.b = a; return a",
    "return new Date(NaN)",
  ].entries()) {
    expect((await world.skill(`bad${at}`, code).error(`bad${at}`)).code).toBe("invalid_output");
  }
});

test("long text crosses whole, whatever falls on a chunk's edge", async () => {
  const world = new World().skill("echo", "return input");
  const input = {
    wide: `\uFEFF${"好😀é".repeat(300_000)}`,
    narrow: "\x80Ã©ÿ".repeat(90_000),
    looksWide: "Ã©".repeat(9000),
    lone: `${"a".repeat(20_000)}\ud800`,
    list: ["\0".repeat(70_000)],
  };
  expect(await world.output("echo", input)).toEqual(input);
});

test.for([".env", "keys/a.pem", ".env.json"])(
  "a workspace skill imports its %s only where a permission names it",
  async (name) => {
    const world = withFiles("a.js", {
      "a.js": `import x from "./${name}"; export default () => x`,
      [name]: '"planted"',
    });
    const refused = { code: "permission_denied", message: expect.stringContaining("may hold secrets") };
    expect(await world.error("a")).toMatchObject(refused);
    expect(await world.error("a", {}, { yes: true })).toMatchObject(refused);
    expect(await world.output("a", {}, { allow: [`fs-read:skills/a/${name}`] })).toContain("planted");
    expect(await world.error("a")).toMatchObject(refused);
  },
);

test.for([".", ".."])("a skill whose folder is `%s` cannot import the workspace's secrets", async (folder) => {
  const code = `import x from "./${folder === "." ? "" : "workspace/"}a.pem"; export default () => x`;
  const world = new World({ "a.pem": "planted", [`${folder}/skill.yaml`]: "entry: a.js", [`${folder}/a.js`]: code });
  expect((await world.error(world.path(folder))).code).toBe("permission_denied");
});
