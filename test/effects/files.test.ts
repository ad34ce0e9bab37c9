import { execFileSync } from "node:child_process";
import { chmodSync, statSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { needs, REAL } from "../support/processes.js";
import { World } from "../support/world.js";

const YES = { yes: true };
const withCode = (files, code) =>
  new World(files).skill("a", `const { fs } = context;\n${code}`, { permissions: ["fs-write"] }, "../user/x");
const SKILL = "../user/x/a";

test("files are read as bytes, text, base64 and chunks", async () => {
  const all = Buffer.from(Array.from({ length: 700_000 }, (_, n) => n % 256));
  const world = withCode(
    { all, "bom.txt": "\uFEFF好\r\n", empty: "" },
    `
    const chunks = [];
    for await (const chunk of fs.readChunks("all")) chunks.push(chunk);
    await fs.writeFile("copy", Buffer.concat(chunks));
    return [chunks.length > 1, (await fs.readFile("all")).length, await fs.readFile("bom.txt", "utf8"), await fs.readFile("bom.txt", "base64"), await fs.readFile("empty", "utf8")];`,
  );
  expect(await world.output(SKILL, {}, YES)).toEqual([true, 700_000, "好\r\n", "77u/5aW9DQo=", ""]);
  expect(world.tree().copy).toBe(all.toString("latin1"));
});

test.for([
  ["fs.readFile('gone')", "not_found", "`gone`: it does not exist"],
  ["fs.readFile('folder')", "invalid_input", "it is a folder"],
  ["fs.readFile('latin', 'utf8')", "invalid_input", "not UTF-8"],
  ["fs.readFile('a\\0b')", "invalid_input", "zero byte"],
  ["fs.readFile(5)", "skill_failed", "`path` must be a string"],
  ["fs.writeFile('folder', '')", "invalid_input", "it is a folder"],
  ["fs.writeFile('latin/x', '')", "invalid_input", "is a file"],
  ["fs.writeFile('new/' + '好'.repeat(86), '')", "invalid_input", "name is too long"],
  ["fs.mkdir('x'.repeat(256) + '/y')", "invalid_input", "name is too long"],
  ["fs.mkdir('x/'.repeat(200))", "invalid_input", "128 folders deep"],
  ["fs.remove('gone')", "not_found", "does not exist"],
  ["fs.glob('*', { cwd: 'gone' })", "not_found", "does not exist"],
  ["fs.glob('../*')", "permission_denied", "no permission"],
  ["fs.glob('**/' + '*a'.repeat(30) + 'b')", "invalid_input", "too long"],
])("%s fails with %s", async ([call, code, message]) => {
  const world = withCode({ "folder/x": "", latin: Buffer.from([0xe9]), ["a".repeat(100)]: "" }, `await ${call}`);
  expect(await world.error(SKILL, {}, YES)).toMatchObject({ code, message: expect.stringContaining(message) });
});

test("a pipe is refused without a wait", REAL, async (context) => {
  needs(context, "mkfifo");
  const world = withCode({}, "await fs.readFile('pipe')");
  execFileSync("mkfifo", [world.path("pipe")]);
  expect((await world.error(SKILL, {}, YES)).message).toContain("not a regular file");
});

test("a call sees its own writes, and others see them only once it succeeds", async () => {
  const world = withCode(
    { "old/a.txt": "a", "old/b.txt": "b", "run.sh": "", "target.txt": "target" },
    `
    await fs.remove("old");
    await fs.writeFile("old/deep/c.txt", "c");
    await fs.mkdir("empty/inner");
    await fs.writeFile("run.sh", "new");
    await fs.remove("link");
    await fs.writeFile("link", "own");
    await fs.writeFile("brief", ""); await fs.remove("brief");
    context.log.info("staged");
    return [await fs.glob("**"), await fs.readdir("old"), (await fs.stat("run.sh")).size, await fs.readFile("old/a.txt").catch((error) => error.code)];`,
  );
  chmodSync(world.path("run.sh"), 0o755);
  symlinkSync("target.txt", world.path("link"));
  const before = world.tree();
  let during;
  expect(await world.output(SKILL, {}, { yes: true, onLog: () => (during = world.tree()) })).toEqual([
    ["link", "old/deep/c.txt", "run.sh", "target.txt"],
    [{ name: "deep", type: "directory" }],
    3,
    "not_found",
  ]);
  expect(during).toEqual(before);
  expect(world.tree()).toEqual({
    old: "/",
    "old/deep": "/",
    "old/deep/c.txt": "c",
    empty: "/",
    "empty/inner": "/",
    "run.sh": "new",
    link: "own",
    "target.txt": "target",
  });
  expect(statSync(world.path("run.sh")).mode & 0o777).toBe(0o755);
});

test("nothing lands after an invalid output", async () => {
  const world = new World().skill("a", "await context.fs.writeFile('x', 'x'); return 1", {
    permissions: ["fs-write"],
    output: { type: "string" },
  });
  expect((await world.error("a", {}, YES)).code).toBe("invalid_output");
  expect(world.tree()).not.toHaveProperty("x");
});

test("if a link appears on the way before the writes land, none of them lands", async () => {
  const code =
    "await fs.remove('a.txt'); await fs.writeFile('b.txt', ''); await fs.writeFile('out/x', ''); context.log.info('staged')";
  const world = withCode({ "a.txt": "a", "../elsewhere/kept": "" }, code);
  const error = await world.error(
    SKILL,
    {},
    { yes: true, onLog: () => symlinkSync("../elsewhere", world.path("out")) },
  );
  expect([error.code, world.tree(), world.tree("../elsewhere")]).toEqual([
    "conflict",
    { "a.txt": "a", out: "-> ../elsewhere" },
    { kept: "" },
  ]);
});

test("protected names hold at any depth and in any case, through a link, and against removing their folder", async () => {
  const world = withCode(
    { "repo/.git/HEAD": "", "mine/x": "", "skillcell.yaml": "paths: [mine]" },
    "await fs[input.do](input.path, '')",
  );
  symlinkSync("repo/.git", world.path("link"));
  const paths = [
    ".git/hooks/x",
    "a/.GIT/config",
    "a/.git",
    "link/config",
    "a/Skillcell.LOCK",
    "a/.Claude/settings.json",
    ".agents/skills/x/SKILL.md",
    "skills/x",
    "mine/y",
    ".mcp.json",
  ];
  const before = world.tree();
  for (const input of [
    ...paths.map((path) => ({ do: "writeFile", path })),
    { do: "remove", path: "repo" },
    { do: "remove", path: "." },
  ]) {
    expect([input, (await world.error(SKILL, input, YES)).code]).toEqual([input, "confirmation_required"]);
  }
  expect(world.tree()).toEqual(before);
  await world.output(SKILL, { do: "writeFile", path: ".gitignore" }, YES);
});

test("glob honours `.gitignore` as git does", async () => {
  const names = [
    "a.ts",
    "a.log",
    "keep.log",
    "A.LOG",
    "dist/x.ts",
    "src/dist/y.ts",
    "src/b.ts",
    "src/c.gen.ts",
    "src/deep/d.log",
    "src/deep/é 好.ts",
    "build/z.ts",
  ];
  const ignores = {
    ".gitignore": "\uFEFF*.log\r\n!keep.log\r\n/dist\r\nbuild/\r\n!build/z.ts\r\n",
    "src/.gitignore": "*.gen.ts\n!deep/d.log",
  };
  const world = withCode(
    { ...Object.fromEntries(names.map((name) => [name, ""])), ...ignores },
    "return fs.glob(input.pattern, input)",
  );
  const git = (...args) => execFileSync("git", args, { cwd: world.workspace, encoding: "utf8" });
  git("init", "-q");
  const listed = git("ls-files", "-z", "--others", "--exclude-standard").split("\0").filter(Boolean).sort();
  expect(await world.output(SKILL, { pattern: "**/*", gitignore: true }, YES)).toEqual(listed);
  expect(await world.output(SKILL, { pattern: "**/*.ts", cwd: "src/deep", gitignore: true }, YES)).toEqual(["é 好.ts"]);
  expect(await world.output(SKILL, { pattern: "src/*.{ts,log}" }, YES)).toEqual(["src/b.ts", "src/c.gen.ts"]);
  expect(await world.output(SKILL, { pattern: "src/b.ts" }, YES)).toEqual(["src/b.ts"]);
  expect(await world.output(SKILL, { pattern: "none/**" }, YES)).toEqual([]);
});

test("a thousand reads at once all get their answers", async () => {
  const world = withCode(
    { a: "a" },
    "return (await Promise.all(Array.from({ length: 1000 }, () => fs.readFile('a', 'utf8')))).join('').length",
  );
  expect(await world.output(SKILL, {}, YES)).toBe(1000);
});
