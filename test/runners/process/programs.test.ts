/** @module-tag real */
import { existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test, vi } from "vitest";
import { allNeed, python, shell } from "../../support/jailed.js";
import { descendants, stillAlive } from "../../support/processes.js";
import { serve } from "../../support/server.js";
import { World } from "../../support/world.js";

allNeed("bwrap", "python3");
const yes = { yes: true };
const ARGV = "print(json.dumps(sys.argv[1:]))";

test("each item is one argument, and no shell sees it", async () => {
  const more = [
    "{{ input.text }}",
    "{{ input.list }}",
    ["--out", "{{ input.out }}"],
    ["--loud", "{{ input.loud }}"],
    "--tag={{ input.tags }}",
  ];
  const world = python(ARGV, {}, more);
  const text = "a b; $(touch x) '好' {{ input.out }}";
  expect(await world.output("a", { text, list: [1, "two words"], loud: true, tags: ["-x", "y"] })).toEqual([
    text,
    "1",
    "two words",
    "--loud",
    "--tag=-x",
    "--tag=y",
  ]);
  expect(await world.output("a", { text: "", out: "o", loud: false })).toEqual(["", "--out", "o"]);
  for (const input of [
    { text: "-rf" },
    { list: ["a", "--help"] },
    { out: "-x" },
    { text: "a\0b" },
    { text: "x".repeat(200_000) },
  ])
    expect((await world.error("a", input)).code).toBe("invalid_input");
});

test("after `--`, a value may start with a dash", async () => {
  expect(await python(ARGV, {}, ["--", "{{ input.text }}"]).output("a", { text: "-x" })).toEqual(["--", "-x"]);
});

test("standard error is the log, and is in a failure", async () => {
  const world = python('print("first 好", file=sys.stderr); sys.exit("last words")');
  const logs = [];
  const error = await world.error("a", {}, { onLog: ({ message }) => logs.push(message) });
  expect(logs).toEqual(["first 好", "last words"]);
  expect(error).toMatchObject({
    code: "skill_failed",
    message: "The program ended with status 1: last words",
    details: { exitCode: 1, stderr: "first 好\nlast words" },
  });
});

test.for(["sys.stdout", "sys.stderr"])("a program fails in its own words on %s", async (stream) => {
  const said = { type: "busy", message: "Try later.", details: { wait: 3 }, retryable: true };
  const world = python(`print(json.dumps(json.load(sys.stdin)), file=${stream}); sys.exit(2)`);
  expect(await world.error("a", said)).toMatchObject({
    code: "skill_failed",
    message: "Try later.",
    retryable: true,
    details: { type: "busy", wait: 3 },
  });
});

test("what is not JSON is `invalid_output`, and is the output under `text`", async () => {
  expect((await python('print("hello")').error("a")).code).toBe("invalid_output");
  expect(await python('print("hello")', { protocol: "text" }).output("a")).toBe("hello\n");
});

test("long output comes whole, with a character split across writes", async () => {
  const world = python(
    'os.write(1, b"\\xe5\\xa5"); time.sleep(0.05); os.write(1, b"\\xbd"); print("好" * 100000, end="")',
    { protocol: "text" },
  );
  expect(await world.output("a")).toBe("好".repeat(100_001));
});

test("output that is not UTF-8 is refused, unless its schema takes it with replacements", async () => {
  const line = String.raw`printf 'caf\351'`;
  expect(await shell(line, { protocol: "text" }).error("a")).toMatchObject({
    code: "invalid_output",
    hint: expect.stringContaining("lossy-text"),
  });
  expect(await shell(line, { protocol: "text", output: { type: "string", format: "lossy-text" } }).output("a")).toBe(
    "caf\uFFFD",
  );
});

test("a log's bad bytes become U+FFFD, and a failure's message is cut between characters", async () => {
  const world = python('os.write(2, b"a\\xffb\\n"); sys.exit("😀" * 9000 + json.load(sys.stdin)["end"])');
  for (const end of ["", "x"]) {
    const logs = [];
    const { message, details } = await world.error("a", { end }, { onLog: (entry) => logs.push(entry.message) });
    expect(logs[0]).toBe("a\uFFFDb");
    expect(details.stderr).toBe(`a\uFFFDb\n${"😀".repeat(9000)}${end}`);
    expect(message).not.toMatch(/[\p{Cs}\uFFFD]/u);
  }
});

test("more arguments than bubblewrap takes are refused as input", async () => {
  const world = python("print(len(sys.argv) - 1)", {}, ["{{ input.list }}"]);
  expect(await world.output("a", { list: Array(8000).fill("x") })).toBe(8000);
  expect((await world.error("a", { list: Array(9000).fill("x") })).code).toBe("invalid_input");
});

test("a variable with a zero byte in it never reaches bubblewrap, which would read the rest as options", async () => {
  const world = shell('printf %s "$NOTE"', { permissions: ["env:NOTE"] }).write({
    "skills/a/tests/zero.yaml": { env: { NOTE: "a\0b" }, expect: { error: "invalid_input" } },
    "skills/a/tests/plain.yaml": { env: { NOTE: "ab" }, expect: { output: "ab" } },
  });
  expect(await world.json(["test", "a"])).toMatchObject({ passed: 2, failed: 0 });
});

test("a program that never reads a large input still ends well", async () => {
  expect(await shell("printf ok").output("a", { text: "x".repeat(2_000_000) })).toBe("ok");
});

const SERVER = `
for line in sys.stdin:
    request = json.loads(line); given = request["params"]; calls = globals().get("calls", 0) + 1
    if given.get("crash"): sys.exit("crashed")
    if given.get("spin"):
        while True: pass
    answer = {"error": {"code": -32000, "message": "No.", "data": {"type": "refused"}}} if given.get("fail") else {"result": [request["method"], calls]}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}))`;

test("a `jsonrpc` program stays warm for its caller, and is replaced after a crash or a limit", async () => {
  const world = python(SERVER, { protocol: "jsonrpc", limits: { cpu: "1s" } });
  expect([await world.output("a"), await world.output("a")]).toEqual([
    ["execute", 1],
    ["execute", 2],
  ]);
  expect(await world.output("a", {}, { caller: "other" })).toEqual(["execute", 1]);
  expect(await world.error("a", { fail: true })).toMatchObject({
    message: "No.",
    details: { type: "refused", rpcCode: -32000 },
  });
  expect((await world.error("a", "no object")).code).toBe("invalid_input");
  expect(await world.output("a")).toEqual(["execute", 4]);
  expect((await world.error("a", { crash: true })).message).toContain("crashed");
  expect(await world.output("a")).toEqual(["execute", 1]);
  expect((await world.error("a", { spin: true })).details.limit).toBe("cpu");
  expect(await world.output("a")).toEqual(["execute", 1]);
});

test("one `jsonrpc` process takes concurrent calls, and a call says when its state is lost", async () => {
  const world = python(SERVER, { protocol: "jsonrpc" });
  const counts = await Promise.all(Array.from({ length: 5 }, () => world.output("a")));
  expect(counts.map(([, count]) => count).sort()).toEqual([1, 2, 3, 4, 5]);
  expect((await world.error("a", { crash: true })).details.stateLost).toBe(true);
  await world.output("a");
  const own = () => descendants().filter(({ command }) => command.includes(world.workspace));
  process.kill(own().at(-1).pid, "SIGKILL");
  await vi.waitFor(() => expect(own()).toEqual([]), 5000);
  expect(await world.error("a")).toMatchObject({ details: { stateLost: true } });
  expect(await world.output("a")).toEqual(["execute", 1]);
  expect(await world.run("a", {}, { allow: ["dns"] })).toMatchObject({
    output: ["execute", 1],
    run: { restarted: expect.stringContaining("state was lost") },
  });
});

test("a warm program does not see a secret file that appears later", async () => {
  const code =
    'for line in sys.stdin: print(json.dumps({"id": json.loads(line)["id"], "result": os.popen("cat .env 2>&1").read()}))';
  const world = python(code, { protocol: "jsonrpc", permissions: ["fs-read"] });
  expect(await world.output("a")).toContain("No such file");
  expect(await world.write({ ".env": "planted" }).output("a")).toContain("Permission denied");
});

test("memory is added up over the whole tree", async () => {
  const code = 'for _ in range(4):\n    if os.fork() == 0: break\nkept = b"x" * (30 << 20); time.sleep(20)';
  expect((await python(code, { limits: { memory: "64MB" } }).error("a")).details.limit).toBe("memory");
});

test("`/tmp` is private, and bounded by the memory limit", async () => {
  const world = shell("head -c 40000000 /dev/zero > /tmp/full", { limits: { memory: "16MB" } });
  expect((await world.error("a")).details.stderr).toContain("No space left");
});

test("a granted path that does not exist can be written, and leaves nothing if it is not", async () => {
  const world = shell('[ -z "$(grep write)" ] || echo hi > out/deep/a.txt', { permissions: ["fs-write:out/deep"] });
  const before = world.tree();
  await world.output("a", {}, yes);
  expect(world.tree()).toEqual(before);
  await world.output("a", { write: true }, yes);
  expect(world.read("out/deep/a.txt")).toBe("hi\n");
});

test("a dry run lists writes and connections, and causes neither", async () => {
  const { origin, requests } = await serve();
  const code = `import urllib.request\nopen("new.txt", "w").write("abc"); os.remove("old.txt"); urllib.request.urlopen("${origin}/x", b"data"); print(1)`;
  const world = python(code, { permissions: ["fs-write", `network:${origin}`] }).write({ "old.txt": "old" });
  const before = world.tree();
  const result = await world.run("a", {}, { yes: true, dryRun: true });
  expect([world.tree(), requests]).toEqual([before, []]);
  // Within Docker no overlay can be mounted, and the dry run is refused.
  if (!result.ok) expect(result.error.code).toBe("sandbox_unavailable");
  else expect(result.effects).toEqual(expect.arrayContaining([expect.objectContaining({ target: `${origin}/x` })]));
});

test("a killed command leaves no process and no file", async () => {
  const world = shell("setsid sleep 600 & echo started >&2; sleep 600", { permissions: ["fs-write:out/new.txt"] });
  const before = world.tree();
  const { child, seen, done } = world.start(["run", "a", "--yes"]);
  await vi.waitFor(() => expect(seen.stderr).toContain("started"), 20_000);
  const started = descendants(child.pid);
  child.kill("SIGKILL");
  await done;
  await vi.waitFor(() => expect(stillAlive(started)).toEqual([]), 5000);
  await vi.waitFor(() => expect(world.tree()).toEqual(before), 5000);
});

test("Python reads no `__pycache__` of a skill's", async () => {
  const world = python('print(json.dumps(os.popen("ls " + sys.path[0] + "/__pycache__ 2>/dev/null").read()))');
  expect(await world.write({ "skills/a/__pycache__/x.pyc": "planted" }).output("a")).toBe("");
});

/** A `PATH` with the usual programs, and no bubblewrap. */
function withoutBubblewrap(world) {
  const folder = world.path("../bin");
  mkdirSync(folder);
  for (const name of readdirSync("/usr/bin").filter((each) => /^(?:sh|cat|python3)$/.test(each)))
    symlinkSync(`/usr/bin/${name}`, `${folder}/${name}`);
  return { env: { PATH: folder } };
}

test("without bubblewrap cells work, and a program runs only if the user says so", async () => {
  const world = shell("cat ../outside.txt").skill("cell", "return 1").write({ "../outside.txt": "outside" });
  const options = withoutBubblewrap(world);
  expect((await world.json(["run", "cell"], options)).output).toBe(1);
  expect(await world.json(["run", "a", "--yes"], options)).toMatchObject({
    status: 5,
    error: { code: "sandbox_unavailable", hint: expect.stringContaining("apt install bubblewrap") },
  });
  expect(await world.json(["run", "a", "--unsandboxed"], options)).toMatchObject({
    output: "outside",
    run: { unsandboxed: true },
  });
  await world.cli(["approve", "a", "--unsandboxed", "--yes"], options);
  expect(await world.json(["run", "a"], options)).toMatchObject({ output: "outside", run: { unsandboxed: true } });
});

test("a jail that holds nothing fails its self-test, and is not used", async () => {
  const world = shell("echo > ran", { permissions: ["fs-write"] });
  const fake = world.path("../fake/bwrap");
  mkdirSync(dirname(fake));
  writeFileSync(fake, '#!/bin/sh\ncd "$(tr "\\0" "\\n" <&3 | tail -n 1)"; shift 3; exec "$@"\n', { mode: 0o755 });
  const { error } = await world.json(["run", "a", "--yes"], { env: { PATH: `${dirname(fake)}:${process.env.PATH}` } });
  expect(error.message).toContain("It did not stop a read, a write, a connection");
  expect(existsSync(world.path("ran"))).toBe(false);
});

test("a missing program or library is a missing requirement, in the author's words", async () => {
  const requirements = [{ name: "no-such-tool", check: "no-such-tool --version", message: "Get it from the shop." }];
  expect(await shell(":", { requirements }).error("a")).toMatchObject({
    code: "requirement_missing",
    hint: "Get it from the shop.",
  });
  expect((await new World({ "skills/a/skill.yaml": { command: ["no-such-tool"] } }).error("a")).code).toBe(
    "requirement_missing",
  );
  const check = `python3 -c "import ctypes; ctypes.CDLL('libabsent.so.3')"`;
  expect((await shell(":", { requirements: [{ name: "tool", check }] }).error("a")).details.library).toBe(
    "libabsent.so.3",
  );
});

test("a requirement's check has no grant", async () => {
  const world = new World({ "notes.txt": "" });
  const requirements = [{ name: "notes", check: `cat ${world.path("notes.txt")}` }];
  world.skill("a", "return 1", { requirements, permissions: ["fs-read"] });
  expect((await world.error("a")).code).toBe("requirement_missing");
});

test.for(["python", "shell"])("`init --kind %s` makes a skill that is valid and runs", async (kind) => {
  const world = new World();
  await world.cli(["init", "hi", "--kind", kind]);
  expect((await world.cli(["validate", "hi", "--strict"])).status).toBe(0);
  expect(JSON.stringify((await world.json(["run", "hi", "--name=-好"])).output)).toContain("Hello, -好!");
});
