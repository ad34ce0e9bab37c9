/** @module-tag real */
import { spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { PassThrough, Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { expect, test } from "vitest";
import { allNeed } from "../../support/jailed.js";
import { needs } from "../../support/processes.js";
import { BIN } from "../../support/world.js";
import { ScriptWorld, stubEnv } from "./support.js";

allNeed("bwrap", "bash");

/** Runs a line in a shell of the user's, in which `x` is `skillcell exec s -y`. */
function outer(world, line) {
  const script = `x() { "${process.execPath}" "${BIN}" exec s -y "$@"; }\n${line}`;
  return spawnSync("bash", ["-c", script], { cwd: world.workspace, env: world.env(), encoding: "utf8" });
}

test("a clean run prints only what the program does", async () => {
  expect(await new ScriptWorld().sh('sh "$SKILL_DIR/scripts/hello.sh"; echo said >&2')).toEqual({
    status: 0,
    stdout: "hello\n",
    stderr: "said\n",
  });
});

test("a script that prints 30 findings and fails keeps them all, and its status", async () => {
  const { status, stdout, stderr } = await new ScriptWorld().sh("seq 30; exit 1");
  expect([status, stdout.trim().split("\n").length, stderr]).toEqual([1, 30, ""]);
});

test("a filter reads what is piped to it", async () => {
  expect((await new ScriptWorld().sh("tr a-z A-Z", { stdin: "hello\n" })).stdout).toBe("HELLO\n");
});

test("nothing after `--` is read by us", async () => {
  const words = ["--json", "--input", "x", "--from", "a=b", "--help", "-y", "--workspace", "", "two words", "--", "-c"];
  const { stdout } = await new ScriptWorld().cli(["exec", "s", "-y", "--", "printf", "%s\n", ...words]);
  expect(stdout).toBe(`${words.join("\n")}\n`);
});

test("all bytes pass both ways, on standard error too", () => {
  const bytes = Buffer.concat([Buffer.from("\x01\x02\x02\n"), randomBytes(300_000), Buffer.from("\x02\x02 0m0.1s")]);
  const world = new ScriptWorld(undefined, { "../in": bytes });
  outer(world, "cat ../in | x -c 'tee /dev/stderr' > ../out 2> ../err");
  for (const name of ["out", "err"]) expect(readFileSync(world.path(`../${name}`)).equals(bytes)).toBe(true);
});

test("output and errors keep their order where they share a pipe", () => {
  const { stdout } = outer(
    new ScriptWorld(),
    "x -c 'for n in $(seq 200); do echo $n; echo $n >&2; done' 2>&1 | uniq | wc -l",
  );
  expect(stdout.trim()).toBe("200");
});

test("a slow reader loses nothing, and one that leaves ends the program", () => {
  const line = "x -- seq 20000 | (sleep 3; tail -n 1); x -- yes | head -n 1; echo ${PIPESTATUS[0]}";
  expect(outer(new ScriptWorld(), line)).toMatchObject({ stdout: "20000\ny\n141\n", stderr: "" });
});

test("a loop that reads lines keeps those that the program does not read", () => {
  const world = new ScriptWorld(undefined, { list: "a\nb\n" });
  const loop = 'while read n; do x -- echo "$n"; done';
  expect(outer(world, `cat list | ${loop}; ${loop} < list; { read n; x -- cat; } < list`).stdout).toBe(
    "a\nb\na\nb\nb\n",
  );
});

test("a file on standard input cannot be opened again for writing", () => {
  const world = new ScriptWorld(undefined, { "../given": "kept" });
  outer(world, "x -c 'echo changed > /proc/self/fd/0' < ../given; x -c 'echo x > /proc/self/fd/0/given' < ..");
  expect(world.read("../given")).toBe("kept");
});

test("memory stays flat while 400 MB pass through", (context) => {
  needs(context, "python3");
  const peak = (size) =>
    `python3 -c 'import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL); print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)' "${process.execPath}" "${BIN}" exec s -y -- head -c ${size} /dev/zero`;
  const [small, large] = outer(new ScriptWorld(), `${peak("1M")}; ${peak("400M")}`)
    .stdout.split("\n")
    .map(Number);
  expect(small).toBeGreaterThan(0);
  expect(large - small).toBeLessThan(100_000);
});

test.for([
  ["exit 125", 125],
  ["kill -TERM $$", 143],
  ["no-such-program", 127],
  ["./plain.txt", 126],
])("`%s` ends with %i, as in a shell", async ([line, expected]) => {
  const { status, stderr } = await new ScriptWorld(undefined, { "plain.txt": "" }).sh(line);
  expect([status, stderr.includes("skillcell:")]).toEqual([expected, false]);
});

test.for([
  [["exec", "s", "--", "true"], "approval_required"],
  [["exec", "nope", "--", "true"], "not_found"],
  [["exec", "s", "true"], "usage"],
  [["exec", "s", "--jsno", "--", "true"], "usage"],
  [["exec", "s", "-c", "true", "--yes"], "usage"],
  [["exec", "s", "-y", "--"], "usage"],
])("%j is our own failure", async ([words, code]) => {
  const { status, stdout, stderr } = await new ScriptWorld().cli(words);
  expect([status, stdout]).toEqual([125, ""]);
  expect(stderr).toContain(`[${code}]`);
  expect(
    stderr
      .trim()
      .split("\n")
      .filter((line) => !line.startsWith("skillcell: ")),
  ).toEqual([]);
});

test("a limit ends the command with 125, and holds its changes", async () => {
  const world = new ScriptWorld().config({ policy: { limits: { timeout: "1s" } } });
  const { status, stderr } = await world.sh("echo > made; sleep 60");
  expect([status, stderr, world.tree().made]).toEqual([125, expect.stringContaining("[timeout]"), undefined]);
});

test.for(["SIGINT", "SIGTERM", "SIGHUP", "SIGUSR2"])(
  "%s reaches the program, which ends in its own way",
  async (signal) => {
    const line = `trap 'echo caught > note; exit 7' ${signal.slice(3)}; echo ready; while :; do sleep 0.05; done`;
    const world = new ScriptWorld();
    const { child, seen, done } = world.start(["exec", "s", "-y", "-c", line]);
    await expect.poll(() => seen.stdout).toBe("ready\n");
    child.kill(signal);
    expect([(await done).status, world.read("note")]).toEqual([7, "caught\n"]);
  },
);

test("a process that is still running is ended, and named", async () => {
  const world = new ScriptWorld();
  const { status, stdout, stderr } = await world.sh("(sleep 9; touch later) & echo started");
  expect([status, stdout]).toEqual([0, "started\n"]);
  expect(stderr).toMatch(/^skillcell: Ended 2 processes that were still running .*sleep/);
});

test("the record has the command line, and the end of each stream only where output is kept", async () => {
  const world = new ScriptWorld();
  await world.sh("echo fine");
  expect(await world.last()).toMatchObject({ skill: "s:exec", status: "ok", command: "echo fine" });
  expect((await world.last()).output).toBeUndefined();
  await world.sh("seq 100000; echo broke >&2; exit 2");
  const { output, code, limits } = await world.last();
  expect([code, output.exitCode, output.stderr, output.stdout.length]).toEqual(["skill_failed", 2, "broke\n", 16384]);
  expect(limits).toEqual({ memory: "2GB", output: "16MB", processes: "512", timeout: "10m" });
  await world.config({ history: { payloads: "none" } }).sh("echo $((6 * 7))x; echo $((6 * 7))x >&2; exit 2");
  expect(JSON.stringify(await world.last())).not.toContain("42x");
});

test("the API collects output, or sends it to streams", async () => {
  const world = new ScriptWorld();
  expect((await world.exec("cat; echo e >&2", { stdin: "é" })).output).toEqual({
    exitCode: 0,
    stdout: "é",
    stderr: "e\n",
  });
  expect((await world.exec("echo o; exit 3")).error).toMatchObject({
    code: "skill_failed",
    details: { exitCode: 3, stdout: "o\n" },
  });
  expect((await world.exec("head -c 20M /dev/zero")).error.details.limit).toBe("output");
  const [stdout, bytes] = [new PassThrough(), randomBytes(20_000_000)];
  const received = buffer(stdout);
  expect((await world.exec("cat", { stdin: Readable.from([bytes]), stdout })).ok).toBe(true);
  stdout.end();
  expect((await received).equals(bytes)).toBe(true);
  expect((await world.api.exec("s", [], { yes: true })).error.code).toBe("invalid_input");
});

test.for([
  ["gVisor", "runsc", { isolation: "gvisor" }, {}],
  ["sandbox-runtime", "socat", {}, { SKILLCELL_JAIL: "sandbox-runtime" }],
])("a skill with a manifest has its own permissions, in %s too", async ([_name, program, keys, env], context) => {
  needs(context, program, ["-V"]);
  stubEnv(env);
  const manifest = { command: ["true"], permissions: ["fs-read:data"], ...keys };
  const world = new ScriptWorld(undefined, { ".agents/skills/s/skill.yaml": manifest, "data/a": "open ", b: "closed" });
  const { status, stdout, stderr } = await world.sh("cat data/a - b", { stdin: "piped" });
  expect([status, stdout]).toEqual([1, "open piped"]);
  expect(stderr).toContain("cat: b: ");
});
