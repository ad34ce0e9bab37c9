import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { CHECKOUT, World } from "../support/world.js";

test("every bundled skill is valid, and asks for the least", async () => {
  const world = new World();
  const permissions = {};
  for (const name of readdirSync(join(CHECKOUT, "dist/skills"))) {
    const folder = join(CHECKOUT, "dist/skills", name);
    expect(await world.cli(["validate", "--strict", folder])).toMatchObject({ status: 0 });
    const asked = parse(readFileSync(join(folder, "skill.yaml"), "utf8")).permissions?.join(" ");
    if (asked) permissions[name] = asked;
  }
  expect(permissions).toEqual({
    "count-todos": "fs-read",
    "fetch-webpage": "network",
    "file-system-read": "fs-read",
    "http-client": "network",
    "latex-check": "fs-read exec:latexmk",
    "shell-env-detector": expect.stringMatching(/^env:SHELL env:COMSPEC(?: exec:\w+)+$/),
    "analyze-javascript-bundle": "fs-read",
    "analyze-logs": "fs-read",
    "batch-request": "network",
    "code-assistant": "fs-read",
    "dependency-graph": "fs-read",
    "frontend-fix": "fs-write llm",
    "frontend-review": "fs-read",
    "llm-generate": "llm",
    "send-email": "service:email",
    "web-screenshot": "network fs-write exec:chromium exec:google-chrome",
  });
});

test("file-system-read gives text or base64, within its grant", async () => {
  const world = new World({ "é a.txt": "\ufeffhi\r\n", "b.bin": Buffer.from([255, 0]), ".env": "A=1", "../out": "x" });
  expect((await world.json(["run", "file-system-read", "é a.txt"])).output).toEqual({ content: "hi\r\n" });
  expect(await world.output("file-system-read", { path: "b.bin", encoding: "base64" })).toEqual({ content: "/wA=" });
  const codes = {
    "b.bin": "invalid_input",
    none: "not_found",
    ".env": "permission_denied",
    "../out": "permission_denied",
  };
  for (const [path, code] of Object.entries(codes)) {
    expect((await world.error("file-system-read", { path })).code).toBe(code);
  }
});

test("count-todos honours `.gitignore`, and passes over binaries and secrets", async () => {
  const world = new World({
    ".gitignore": "\ufeffbuild/\r\n*.log\r\n",
    ".env": "# TODO",
    "a.ts": "\ufeff// TODO: one TODO\r\n// TODOS, MASTODON, todo\r\n# TODO(x)",
    "build/b.ts": "// TODO",
    "src [1]/latin.c": Buffer.from("/* TODO \xe9 */", "latin1"),
    "src [1]/c.log": "TODO",
    "image.bin": Buffer.from("\0 TODO"),
  });
  const latin = { path: "src [1]/latin.c", count: 1 };
  expect(await world.output("count-todos", {})).toEqual({ total: 3, files: [{ path: "a.ts", count: 2 }, latin] });
  for (const path of ["src [1]", "./src [1]/", latin.path]) {
    expect(await world.output("count-todos", { path })).toEqual({ total: 1, files: [latin] });
  }
  expect((await world.error("count-todos", { path: "none" })).code).toBe("not_found");
});

test("count-todos counts across chunks, and in a typed folder outside the workspace", async () => {
  const world = new World({ "../other/big.txt": "é TODO\n".repeat(3e5) + `${"x".repeat(6e5)} TODO`.repeat(2) });
  expect((await world.json(["run", "count-todos", "--path", "../other"])).output.total).toBe(300_001);
});

test("count-todos reads UTF-16 in either byte order", async () => {
  const bytes = () => Buffer.from("\ufeff# TODO a\r\n# TODO b\r\n", "utf16le");
  const world = new World({ "a.ps1": bytes(), "b.ps1": bytes().swap16() });
  expect((await world.output("count-todos", {})).total).toBe(4);
});

test.for(["build/", "build/*\n!.gitkeep"])(
  "a folder that is named is searched, though git ignores `%s`",
  async (rule) => {
    const world = new World({ ".gitignore": rule, "build/.gitkeep": "", "build/a.js": "// TODO" });
    expect((await world.output("count-todos", { path: "build" })).total).toBe(1);
    expect((await world.output("dependency-graph", { path: "build" })).graph).toEqual({ "a.js": [] });
  },
);

test("dependency-graph follows `require`, but not in comments and strings", async () => {
  const world = new World({
    "a.js":
      'const { b } = require("./b").parts; // require("./d")\nconst text = "require(\'./d\')"; text.require("./d");',
    "b.ts": 'import c = require("./c");',
    "c.jsx": "const A = () => <p>It's</p>;\nconst a = require('./a');\n// require('./d')",
    "d.js": "",
  });
  const { graph, cycles } = await world.output("dependency-graph", {});
  expect(graph).toEqual({ "a.js": ["b.ts"], "b.ts": ["c.jsx"], "c.jsx": ["a.js"], "d.js": [] });
  expect(cycles).toEqual([["a.js", "b.ts", "c.jsx"]]);
});

test("dependency-graph follows aliases, from settings above the folder too", async () => {
  const world = new World({
    "tsconfig.json": '{ "references": [{ "path": "./tsconfig.app.json" }] }',
    "tsconfig.app.json": '{ "extends": "./config/base", /* shared */ }',
    "config/base.json": '{ "compilerOptions": { "baseUrl": "..", "paths": { "@/*": ["src/*"] } } }',
    "package.json": '{ "imports": { "#lib/*": { "default": "./src/lib/*.js" } } }',
    "src/a.ts": 'import "@/b"; import "react";',
    "src/b.ts": 'import "#lib/c";',
    "src/lib/c.ts": 'import "src/a";',
  });
  for (const path of ["src", world.path("src")]) {
    const { cycles, packages } = await world.output("dependency-graph", { path });
    expect([cycles, packages]).toEqual([[["a.ts", "b.ts", "lib/c.ts"]], ["react"]]);
  }
  expect((await world.output("dependency-graph", {})).cycles).toHaveLength(1);
});

test("analyze-javascript-bundle lists what a bundle requires", async () => {
  const world = new World({ "a.cjs": 'const fs = require("node:fs"); function require(id) {} require(1);' });
  expect(await world.output("analyze-javascript-bundle", { path: "a.cjs" })).toMatchObject({
    ...{ is_module: false, computed_imports: 0 },
    imports: [{ specifier: "node:fs", dynamic: false }],
  });
});
