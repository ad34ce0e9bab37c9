/** @module-tag real */
import { spawnSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { needs } from "../../support/processes.js";
import { serve } from "../../support/server.js";
import { World } from "../../support/world.js";
import { served, until } from "../support.js";
import { bareClient, ECHO, natsServer, SLOW, startWorker } from "./support.js";

/** `effect` posts its input to a server of the test's, and then waits. */
async function withEffect(handle?) {
  const outside = await serve(handle);
  const code = `await fetch("${outside.origin}", { method: "POST", body: String(input.n) }); ${SLOW} return input.n`;
  const world = new World().skill("effect", code, { permissions: [`network:${outside.origin}`] });
  await world.skill("pure", `${SLOW} return input.n`).cli(["approve", "effect", "--yes"]);
  return { world, outside };
}

test("a full worker hands its waiting calls to one with room", async (context) => {
  const { url } = await natsServer(context);
  const world = new World().skill("slow", SLOW);
  const full = await startWorker(world, url, ["--concurrency", "1", "--queue", "3", "--port", "0"]);
  const { connection, call } = await bareClient(url);
  const blocking = call("slow", { id: "blocker", input: { ms: 28_000 } });
  const waiting = Array.from({ length: 3 }, () => call("slow", { input: { ms: 1 } }));
  expect(await call("slow")).toMatchObject({
    error: { code: "unavailable", retryable: true },
    worker: { started: false },
  });
  expect(await (await fetch(`${full.url}/metrics`)).text()).toContain("skillcell_calls_waiting 3");

  await startWorker(world, url, ["--concurrency", "1"]);
  const results = await Promise.all(waiting);
  for (let count = 0; count < 20; count++) results.push(await call("slow", { input: { ms: 1 } }));
  connection.publish("skillcell.cancel.blocker");
  const { error, worker } = await blocking;
  expect(error.code).toBe("cancelled");
  expect(results.filter((result) => !result.ok || result.worker.id === worker.id)).toEqual([]);
});

test("a call lost with its worker is sent again only if it has no effect", async (context) => {
  const { url } = await natsServer(context);
  const { world, outside } = await withEffect();
  const doomed = await startWorker(world, url);
  const here = new World();
  const [pure, effect] = ["pure", "effect"].map((skill) =>
    here.start(["run", skill, "--json", "--input", '{"n":7}', "--nats", url]),
  );
  await until(() => expect(pure.seen.stderr + effect.seen.stderr).toMatch(/asleep[\s\S]*asleep/));
  doomed.child.kill("SIGKILL");
  await startWorker(world.skill("pure", "context.log.info('asleep'); return input.n").skill("slow", SLOW), url);
  // This one outlasts the silence after which a worker counts as lost, and is sent once.
  const long = await here.cli(["run", "slow", "--input", '{"ms":5800}', "--nats", url]);
  expect([long.status, long.stderr]).toEqual([0, "[slow] asleep\n"]);
  expect(JSON.parse((await pure.done).stdout).output).toBe(7);
  expect(pure.seen.stderr).toBe("[pure] asleep\n[pure] asleep\n");
  expect(JSON.parse((await effect.done).stdout).error).toMatchObject({
    ...{ code: "unavailable", retryable: false, details: { outcome: "unknown" } },
    message: expect.stringContaining("outcome is unknown"),
  });
  expect(outside.requests).toHaveLength(1);
});

test("under steady calls, a worker is killed and the server restarts", { timeout: 120_000 }, async (context) => {
  const nats = await natsServer(context);
  const { world, outside } = await withEffect();
  const [doomed, survivor] = await Promise.all([1, 2].map(() => startWorker(world, nats.url, ["--port", "0"])));
  const { execute } = await served(new World(), ["--nats", nats.url]);
  const calls = [];
  const ended = [];
  const sending = setInterval(() => {
    const [n, skill] = [calls.length, calls.length % 2 ? "pure" : "effect"];
    calls.push(execute(skill, { n, ms: 60 }).then(({ body }) => ended.push({ n, skill, ...body })));
  }, 40);
  async function recovered() {
    const from = calls.length;
    await until(() => expect(ended.filter(({ n, ok }) => n >= from && ok).length).toBeGreaterThan(20));
  }
  const health = async () => (await fetch(`${survivor.url}/healthz`)).status;
  try {
    await recovered();
    doomed.child.kill("SIGKILL");
    await recovered();
    await nats.stop();
    await until(async () => expect(await health()).toBe(503));
    await sleep(500);
    await nats.start();
    await recovered();
  } finally {
    clearInterval(sending);
  }
  await Promise.all(calls);

  expect(await health()).toBe(200);
  const effects = outside.requests.map(({ body }) => Number(body));
  expect(new Set(effects).size).toBe(effects.length);
  expect(new Set(ended.map(({ error }) => error?.code))).toEqual(new Set([undefined, "unavailable"]));
  for (const { n, skill, ok, output, error } of ended) {
    if (ok) expect(output).toBe(n);
    if (skill === "effect" && error?.details.outcome !== "unknown") expect([n, effects.includes(n)]).toEqual([n, ok]);
  }
});

test("a worker serves health and metrics, and drains on SIGTERM", async (context) => {
  needs(context, "promtool");
  const { url } = await natsServer(context);
  let release: () => void;
  const { world, outside } = await withEffect((_request, response) => {
    release = () => response.end();
  });
  const worker = await startWorker(world.skill("echo", ECHO), url, ["--port", "0"], { SKILLCELL_TOKEN: "secret" });
  const { ask, call } = await bareClient(url);
  const get = (path, token?) =>
    fetch(worker.url + path, { headers: token ? { authorization: `Bearer ${token}` } : {} });
  await call("echo");
  const answers = await Promise.all([get("/healthz"), get("/metrics"), get("/skills", "secret")]);
  expect(answers.map(({ status }) => status)).toEqual([200, 401, 404]);
  const input = await (await get("/metrics", "secret")).text();
  expect(input).toContain('skillcell_calls_total{skill="echo",code="ok"} 1');
  expect(spawnSync("promtool", ["check", "metrics"], { input }).status).toBe(0);

  const running = call("effect", { input: { n: 1, ms: 1 } });
  await until(() => expect(outside.requests).toHaveLength(1));
  worker.child.kill("SIGTERM");
  await until(() => expect(ask("echo")).rejects.toThrow(/no responders/));
  expect((await get("/healthz")).status).toBe(503);
  release();
  expect((await running).output).toBe(1);
  expect((await worker.done).status).toBe(0);
});

test("a drain that runs out of time answers every call", async (context) => {
  const { url } = await natsServer(context);
  const world = new World().skill("slow", SLOW).config({ server: { drainTimeout: "1s" } });
  const worker = await startWorker(world, url, ["--concurrency", "1"]);
  const { connection, call } = await bareClient(url);
  const calls = [call("slow"), call("slow")];
  await connection.flush();
  worker.child.kill("SIGTERM");
  expect(await Promise.all(calls)).toMatchObject([
    { error: { code: "unavailable", retryable: false } },
    { error: { code: "unavailable", retryable: true }, worker: { started: false } },
  ]);
  expect((await worker.done).status).toBe(0);
});
