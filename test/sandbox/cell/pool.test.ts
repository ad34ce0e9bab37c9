import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, test } from "vitest";
import { cells, descendants, stillAlive } from "../../support/processes.js";
import { World } from "../../support/world.js";

const COUNTER = "let calls = 0; export const execute = () => ++calls";

test("a cell stays warm for one caller and grant, and serves no other", async () => {
  const world = new World().skill("a", COUNTER).skill("b", COUNTER);
  const counts = [];
  for (const options of [{}, {}, { caller: "x" }, { allow: ["dns"] }, { dryRun: true }, { caller: "x" }, {}])
    counts.push(await world.output("a", {}, options));
  expect(counts).toEqual([1, 2, 1, 1, 1, 2, 3]);
  expect(await world.output("b")).toBe(1);
});

test("an edit holds from the very next call", async () => {
  const world = new World();
  for (let n = 0; n < 6; n++) expect(await world.skill("a", `return ${n}`).output("a")).toBe(n);
  world.skill("a", "return 5", { output: { type: "string" } });
  expect((await world.error("a")).code).toBe("invalid_output");
});

test("promises that a call leaves behind finish within it, over many calls", async () => {
  const code = `let calls = 0;
    export async function execute({ waits }) {
      if (waits) await new Promise((end) => setTimeout(end, 2));
      (async () => {
        for (let turn = 0; turn < 100; turn++) await null;
        context.log.info(context.run.id);
      })();
      return ++calls;
    }`;
  const world = new World().skill("a", code);
  for (let call = 1; call <= 100; call++) {
    const logs = [];
    const { output, run } = await world.run(
      "a",
      { waits: call % 3 === 0 },
      { onLog: ({ message }) => logs.push(message) },
    );
    expect([output, logs]).toEqual([call, [run.id]]);
  }
});

test("a call's timers and requests end with it", async () => {
  const code = `
    let ticks = 0;
    export async function execute(input) {
      if (input.start) { setInterval(() => ticks++, 1); await Promise.race([context.fs.stat(".").then(() => ticks++), 0]); return 0; }
      ticks = 0;
      await new Promise((done) => setTimeout(done, 50));
      return ticks;
    }`;
  const world = new World().skill("a", code, { permissions: ["fs-read"] });
  await world.output("a", { start: true });
  expect(await world.output("a")).toBe(0);
});

test("many calls at once each get their own answer, from a bounded number of cells", async () => {
  const world = new World().skill("a", "await new Promise((done) => setTimeout(done, 5)); return input.n");
  const runtime = await world.runtime({ concurrency: 3 });
  const numbers = Array.from({ length: 200 }, (_, n) => n);
  const results = await Promise.all(numbers.map((n) => runtime.run("a", { n })));
  expect(results.map(({ output }) => output)).toEqual(numbers);
  expect(cells().length).toBeLessThanOrEqual(4);
});

test("a full queue is refused, and a waiting call can be cancelled", async () => {
  const world = new World().skill("a", "await new Promise((done) => setTimeout(done, input.ms)); return 1");
  const runtime = await world.runtime({ concurrency: 1, queue: 1 });
  await runtime.run("a", { ms: 0 });
  const results = await Promise.all(
    [{}, { signal: AbortSignal.timeout(100) }, {}].map((options) => runtime.run("a", { ms: 1000 }, options)),
  );
  expect(results.map(({ error }) => error?.code)).toEqual([undefined, "cancelled", "unavailable"]);
  expect(results[2].error.retryable).toBe(true);
  expect((await runtime.run("a", { ms: 0 })).ok).toBe(true);
});

test("nested calls cannot starve a pool of one", async () => {
  const code =
    "return input.depth ? (await Promise.all([1, 2].map(() => context.call('a', { depth: input.depth - 1 })))).reduce((a, b) => a + b) : 1";
  const runtime = await new World().skill("a", code, { permissions: ["skill:a"] }).runtime({ concurrency: 1 });
  const results = await Promise.all([1, 2, 3].map(() => runtime.run("a", { depth: 3 })));
  expect(results.map(({ output }) => output)).toEqual([8, 8, 8]);
});

test("a cell that died while idle is replaced", async () => {
  const world = new World().skill("a", COUNTER);
  await world.output("a");
  // On a slow machine the blank spare may have started too.
  const killed = cells();
  for (const { pid } of killed) process.kill(pid, "SIGKILL");
  await expect.poll(() => stillAlive(killed.flatMap(({ pid, parent }) => [{ pid }, { pid: parent }]))).toEqual([]);
  await new Promise((resolve) => setTimeout(resolve, 100));
  expect(await world.output("a")).toBe(1);
});

test("a long-lived host keeps a blank spare", async () => {
  const world = new World().skill("a", COUNTER).skill("b", COUNTER);
  await world.output("a");
  await expect.poll(() => cells().length, { timeout: 10_000 }).toBe(2);
  expect(await world.output("b")).toBe(1);
});

test("closing cancels what runs, and leaves no process", async () => {
  const world = new World().skill("a", "context.log.info('started'); for (;;);");
  const runtime = await world.runtime();
  let running;
  await new Promise((onLog) => (running = runtime.run("a", {}, { onLog })));
  await runtime.close();
  expect((await running).error.code).toBe("cancelled");
  expect(descendants()).toEqual([]);
  expect((await runtime.run("a")).error.code).toBe("usage");
});

test.for(["SIGINT", "SIGTERM", "SIGKILL"])("after %s, the command leaves no process and no file", async (signal) => {
  const world = new World().skill("a", "await context.fs.writeFile('x', 'x'); console.log('started'); for (;;);", {
    permissions: ["fs-write"],
  });
  const before = world.tree();
  const { child, seen, done } = world.start(["run", "a", "--yes"]);
  await expect.poll(() => seen.stderr, { timeout: 20_000 }).toContain("started");
  const started = descendants(child.pid);
  expect(started.length).toBeGreaterThan(0);
  child.kill(signal);
  expect((await done).status).toBe(signal === "SIGKILL" ? null : 130);
  await expect.poll(() => stillAlive(started)).toEqual([]);
  expect(world.tree()).toEqual(before);
});

test("a cell that is killed just after it has answered is not blamed for a malformed message", async () => {
  const world = new World().skill("a", "return 1");
  await world.output("a");
  const running = world.run("a");
  // Only promises run, so the call is sent and its answer is not read.
  for (let turns = 0; turns < 200; turns++) await null;
  const pause = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
  pause(300);
  for (const { pid } of cells()) process.kill(pid, "SIGKILL");
  pause(300);
  const { output, error } = await running;
  expect(output ?? error.message).toSatisfy((said) => said === 1 || /ended before it gave a result/.test(said));
  // One more call may reach the dead cell before the host hears of its end.
  await world.run("a");
  expect(await world.output("a")).toBe(1);
});

test("a cell whose host has gone before it could say that it is ready ends by itself", async () => {
  const world = new World().skill("a", "return 1");
  await world.output("a");
  const [program, ...args] = cells()[0].command.trim().split(" ");
  const cell = spawn(program, args, { env: { DENO_NO_UPDATE_CHECK: "1", DENO_DIR: program }, timeout: 30_000 });
  cell.stdout.destroy();
  expect(await once(cell, "exit")).toEqual([0, null]);
});
