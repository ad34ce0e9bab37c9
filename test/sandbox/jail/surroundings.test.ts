/** @module-tag real */
import { execFile, spawnSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { allNeed, python, shell } from "../../support/jailed.js";
import { needs } from "../../support/processes.js";
import { serve } from "../../support/server.js";
import { BIN, World } from "../../support/world.js";

allNeed("bwrap", "python3", "bash");
const yes = { yes: true };

test.for([
  ["too long for a socket", "x".repeat(100), true],
  ["missing", "none", false],
])("a network grant works with a `TMPDIR` that is %s", async ([, name, exists]) => {
  const { origin } = await serve();
  const code = `import urllib.request\nprint(urllib.request.urlopen("${origin}").status)`;
  const world = python(code, { permissions: [`network:${origin}`] });
  if (exists) mkdirSync(world.path(`../${name}`));
  vi.stubEnv("TMPDIR", world.path(`../${name}`));
  onTestFinished(() => vi.unstubAllEnvs());
  expect(await world.output("a", {}, yes)).toBe(200);
});

test("a proxy that has a password asks for it, as git needs", async (context) => {
  for (const program of ["socat", "rg"]) needs(context, program);
  vi.stubEnv("SKILLCELL_JAIL", "sandbox-runtime");
  onTestFinished(() => vi.unstubAllEnvs());
  const { origin, requests } = await serve((_request, response) => response.end());
  await shell(`git ls-remote ${origin}/a.git`, { permissions: [`network:${origin}`] }).output("a", {}, yes);
  expect(requests[0].url).toContain("/a.git/info/refs");
});

test("a program that locks the folder made for it fails neither its call nor the host", async () => {
  const line = `: >out/kept; chmod 0 out; read _; echo '{"id": 1, "result": 1}'`;
  const world = shell(line, { protocol: "jsonrpc", permissions: ["fs-write:out"] });
  const { status, stdout, stderr } = await world.cli(["run", "a", "--yes"]);
  chmodSync(world.path("out"), 0o700);
  expect([status, stdout, stderr, readdirSync(world.path("out"))]).toEqual([0, "1\n", "", ["kept"]]);
});

function openStreams() {
  const all = readdirSync("/proc/self/fd").map((fd) => statSync(`/proc/self/fd/${fd}`, { throwIfNoEntry: false }));
  return all.filter((stats) => stats?.isFIFO() || stats?.isSocket()).length;
}

test("calls leave no pipe or socket open, even those that cannot start", async () => {
  const world = python("print(1)", {}, ["{{ input.text }}"]);
  const round = async () => {
    await world.output("a", { text: "x" });
    expect((await world.error("a", { text: "x".repeat(200_000) })).code).toBe("invalid_input");
  };
  await round();
  const before = openStreams();
  for (let count = 0; count < 8; count++) await round();
  await expect.poll(() => openStreams()).toBeLessThanOrEqual(before);
});

test.for([
  [["python3", "-u", "main.py"], "{{ skill.dir }}/main.py"],
  [["./main.sh"], "CRLF"],
  [["sh", "{{ skill.dir }}/main.sh"], "CRLF"],
])("the command %j is told of `%s`, by its failure and by `validate`", async ([command, advice]) => {
  const world = new World({
    "skills/a/skill.yaml": { command },
    "skills/a/main.py": "print(1)",
    "skills/a/main.sh": "#!/bin/sh\r\nif true; then\r\necho 1\r\nfi\r\n",
  });
  expect(await world.error("a")).toMatchObject({ code: "skill_failed", hint: expect.stringContaining(advice) });
  expect((await world.json(["validate"])).warnings).toMatchObject([{ message: expect.stringContaining(advice) }]);
});

test("a project's own `bin` is not taken for a skill, and hides none", async () => {
  const project = { name: "app", bin: "cli.js" };
  const world = new World({
    "package.json": project,
    "cli.js": "console.log(1)",
    "skills/broken/skill.yaml": { command: 5 },
    "skills/kit/package.json": { name: "kit", bin: "cli.js" },
    "skills/kit/skills/inner/SKILL.md": "---\nname: inner\ndescription: Within.\n---\n",
  });
  const names = async (...args) => (await world.json(args)).skills.map(({ name }) => name);
  expect(await names("validate")).toEqual(["broken", "kit", "inner"]);
  expect(await names("validate", ".")).toEqual(["broken"]);
  expect(await names("list")).toContain("inner");
  for (const args of [["types"], ["adopt", "."]]) expect((await world.json(args)).error.code).toBe("not_found");
  expect(existsSync(world.path("skill.yaml"))).toBe(false);
});

test("a program can read the system's settings but not change them, and holds none of their descriptors", async () => {
  const code = `import json, os
try:
    os.chmod("/etc/passwd", 0o666)
    refusal = None
except OSError as error:
    refusal = error.strerror
paths = [f"/proc/self/fd/{fd}" for fd in range(3, 64)]
held = [os.readlink(path) for path in paths if os.path.exists(path) and not os.path.samefile(path, "/dev/null")]
print(json.dumps({"text": open("/etc/passwd").read(), "refusal": refusal, "held": held}))`;
  expect(await python(code).output("a")).toEqual({
    text: readFileSync("/etc/passwd", "utf8"),
    refusal: "Read-only file system",
    held: [],
  });
});

test("a descriptor that the host inherited does not reach a program", () => {
  const world = python(`import os\nprint(len(os.read(77, 100)))`).write({ "../outside": "private" });
  const line = `"$0" "$1" run a 77<../outside`;
  const options = { cwd: world.workspace, env: world.env(), encoding: "utf8" };
  expect(spawnSync("bash", ["-c", line, process.execPath, BIN], options)).toMatchObject({ status: 0, stdout: "0\n" });
});

test.for([
  ["a jail", () => python("print(1)")],
  ["a cell", () => new World().skill("a", "return 1")],
])("%s does not start when an inherited descriptor cannot be hidden from it", ([, make]) => {
  const world = make();
  const verdict = world.path("../home/cache/self-test-bubblewrap.json");
  rmSync(verdict, { force: true });
  const line = `ulimit -n 256; "$0" "$1" run a --json 255<.`;
  const { stdout } = spawnSync("bash", ["-c", line, process.execPath, BIN], { cwd: world.workspace, env: world.env() });
  expect(JSON.parse(stdout).error).toMatchObject({
    code: "unavailable",
    message: expect.stringContaining("open files"),
  });
  expect(existsSync(verdict)).toBe(false);
});

test("a network grant works under a Node that has libraries of its own, and shows no more of its install", async (context) => {
  needs(context, "node22");
  const { origin } = await serve();
  const { stdout: node } = await promisify(execFile)("node22", ["-p", "process.execPath"]);
  const packages = JSON.stringify(join(node, "../../lib/node_modules"));
  const code = `import json, os, urllib.request
print(json.dumps([urllib.request.urlopen("${origin}").status, os.path.exists(${packages})]))`;
  const world = python(code, { permissions: [`network:${origin}`] });
  const options = { cwd: world.workspace, env: world.env() };
  // What is pending here, a later Node warns every user of.
  const args = ["--pending-deprecation", BIN, "run", "a", "--yes"];
  const { stdout, stderr } = await promisify(execFile)("node22", args, options);
  expect([JSON.parse(stdout), stderr]).toEqual([[200, false], ""]);
});
