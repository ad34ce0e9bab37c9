import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { World } from "../support/world.js";

test("logs go to standard error, and cannot steer a terminal", async () => {
  const code =
    "console.log('a %s', 'b', { c: 1 }); process.stdout.write('raw\\n'); context.log.warn('\\x1b[2J', { n: 1n }); context.log.debug('quiet'); return 'x'";
  expect(await new World().skill("a", code).cli(["run", "a"])).toEqual({
    status: 0,
    stdout: '"x"\n',
    stderr: '[a] a b { c: 1 }\n[a] raw\n[a warn] \\u001b[2J {"n":"1"}\n',
  });
});

test("`--json` prints the whole result", async () => {
  const [id, number] = [expect.stringMatching(/^[0-9a-f-]{32,}$/), expect.any(Number)];
  const run = {
    id,
    traceId: id,
    skill: "a",
    version: "1.2.3",
    durationMs: number,
    cpuMs: number,
    peakMemoryKb: number,
  };
  const world = new World().skill("a", "if (input.fail) throw new Error('no'); return 1", { version: "1.2.3" });
  expect(await world.json(["run", "a"])).toEqual({ status: 0, ok: true, output: 1, run });
  const error = {
    code: "skill_failed",
    message: "no",
    hint: "",
    retryable: false,
    details: { stack: expect.stringContaining("execute.ts:2") },
  };
  expect(await world.json(["run", "a", "--fail", "1"])).toEqual({ status: 1, ok: false, error, run });
});

test("a slow reader gets the whole output, and one that leaves early gets a quiet exit", async () => {
  const world = new World().skill("a", "return '好'.repeat(1e6)");
  const slow = world.start(["run", "a"]);
  slow.child.stdout.pause();
  await setTimeout(1500);
  slow.child.stdout.resume();
  expect((await slow.done).stdout.length).toBe(1e6 + 3);
  const early = world.start(["run", "a"]);
  early.child.stdout.once("data", () => early.child.stdout.destroy());
  expect(await early.done).toMatchObject({ status: 0, stderr: "" });
});

test("a long message is cut between characters", async () => {
  const { message } = await new World().skill("a", "throw new Error('a' + '😀'.repeat(9000))").error("a");
  expect([message.isWellFormed(), message.length < 9000]).toEqual([true, true]);
});

test("Ctrl-C ends a wait for standard input", async () => {
  const { child, seen, done } = new World().skill("a", "", { oops: 1 }).start(["run", "a", "--text", "-"]);
  await expect.poll(() => seen.stderr, { timeout: 20_000 }).toContain("warning");
  child.kill("SIGINT");
  expect((await done).status).toBe(130);
});

test("`--help` and `--schema` show a skill's fields and contract", async () => {
  const input = {
    type: "object",
    properties: { path: { type: "string", description: "Where." }, mode: { enum: ["a", "b"], default: "a" } },
    required: ["path"],
  };
  const world = new World().skill("a", "", { description: "Does it.", input, permissions: ["network"] });
  expect((await world.cli(["run", "a", "--help"])).stdout).toBe(`Usage: skillcell run a [fields] [options]

Does it.

Fields:
  --path <string>  Where. (required)
  --mode <a|b>     (default: "a")

\`skillcell run --help\` shows the options.\n`);
  expect(JSON.parse((await world.cli(["run", "a", "--schema"])).stdout)).toMatchObject({
    name: "a",
    input,
    permissions: ["network"],
  });
});

test.for([["lsit"], ["list", "--nope"], ["info"], ["approve"], ["init"]].map((args) => [args]))(
  "%j is a usage error, in JSON too",
  async ([args]) => {
    const world = new World();
    expect(await world.cli(args)).toMatchObject({
      status: 2,
      stdout: "",
      stderr: expect.stringMatching(/^error: .*\[usage\]\nhint: /),
    });
    expect(await world.json(args)).toMatchObject({ status: 2, error: { code: "usage" } });
  },
);
