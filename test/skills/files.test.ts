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
