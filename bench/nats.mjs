import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { connect } from "@nats-io/transport-node";
import { drive } from "./load.mjs";
import { compare, interleave, median, percentile, report, share } from "./measure.mjs";
import { BIN, CHECKOUT, ECHO_SKILL, INPUT, place, succeeded } from "./place.mjs";

const BARE_RESPONDER = `import { connect } from "@nats-io/transport-node";
const connection = await connect({ servers: process.argv[1] });
connection.subscribe("bare", { queue: "q", callback: (_error, message) => message.respond(JSON.stringify({ ok: true, output: message.json().input })) });
await connection.flush();
console.log("{}");`;
const WAITING = {
  ...ECHO_SKILL,
  "skills/echo/execute.ts": "export const execute = (input) => new Promise((end) => setTimeout(end, 50, input));",
};

const children = [];
const closers = [];

async function finish() {
  for (const close of closers) await close();
  for (const child of children.reverse()) if (child.kill()) await once(child, "close");
}

async function node(args, { workspace, env }) {
  const child = spawn(process.execPath, args, { cwd: workspace, env, stdio: ["ignore", "pipe", "inherit"] });
  children.push(child);
  return { pid: child.pid, ...JSON.parse((await once(child.stdout, "data"))[0]) };
}

async function natsServer() {
  const child = spawn("nats-server", ["-a", "127.0.0.1", "-p", "-1"], { stdio: ["ignore", "ignore", "pipe"] });
  children.push(child);
  let said = "";
  while (!said.includes("Server is ready")) said += (await once(child.stderr, "data"))[0];
  const url = `nats://${/connections on (\S+)/.exec(said)[1]}`;
  const connection = await connect({ servers: url, noAsyncTraces: true });
  closers.push(() => connection.close());
  const caller = (subject) => async () =>
    succeeded((await connection.request(subject, JSON.stringify({ input: INPUT }), { timeout: 60_000 })).json());
  return { url, caller, pid: child.pid };
}

const worker = (url, here, ...flags) => node([BIN, "worker", "--json", "--nats", url, ...flags], here);

export async function natsCall() {
  const { url, caller } = await natsServer();
  await worker(url, place(ECHO_SKILL));
  await node(["--input-type=module", "-e", BARE_RESPONDER, url], { workspace: CHECKOUT });
  const times = await interleave(30, { ours: [caller("skillcell.call.echo"), 512], bare: [caller("bare"), 512] });
  compare("Warm call over NATS, against a bare request and reply", median(times.ours), median(times.bare), { most: 2 });
  compare("The same: P99", percentile(times.ours, 0.99), percentile(times.bare, 0.99));
  await finish();
}

async function rateOf(call, callers, ms) {
  const started = performance.now();
  let calls = 0;
  await Promise.all(
    Array.from({ length: callers }, async () => {
      for (; performance.now() < started + ms; calls++) await call();
    }),
  );
  return (1000 * calls) / (performance.now() - started);
}

/** There are exactly as many callers as slots, so a call that waits at a full worker leaves a slot idle at another. */
export async function natsWorkers() {
  const fleets = [];
  for (const size of [4, 1]) {
    const { url, caller } = await natsServer();
    await Promise.all(Array.from({ length: size }, () => worker(url, place(WAITING), "--concurrency", "4")));
    fleets.push({ call: caller("skillcell.call.echo"), callers: 4 * size, rates: [] });
  }
  for (let round = 0; round < 7; round++)
    for (const { call, callers, rates } of fleets) rates.push(await rateOf(call, callers, 2000));
  const [four, one] = fleets.map(({ rates }) => median(rates.slice(2)));
  share("Calls a second of a skill that waits 50 ms: four workers of 4 slots, against one", four, one, 3.5);
  await finish();
}

/** The milliseconds of CPU time that a process and those under it have used. Linux only. */
function cpuOf(pid, isAlone) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").replace(/.*\) /s, "").split(" ").slice(11, 13);
  const below = readdirSync(`/proc/${pid}/task`).flatMap(
    (task) => (isAlone ? null : readFileSync(`/proc/${pid}/task/${task}/children`, "utf8").match(/\d+/g)) ?? [],
  );
  return below.reduce((sum, child) => sum + cpuOf(child), 10 * (Number(user) + Number(system)));
}

/** What one HTTP call through a gateway costs each process. `docs/scaling.md` builds its model on these. */
export async function natsCosts() {
  const [nats, there, here] = [await natsServer(), place(ECHO_SKILL), place()];
  const token = here.node([BIN, "caller", "add", "bench"]).toString().trim();
  const { pid } = await worker(nats.url, there);
  const gateway = await node([BIN, "serve", "--json", "--port", "0", "--nats", nats.url], here);
  async function load(ms) {
    const { served, refused } = await drive(`${gateway.url}/skills/echo/execute`, token, INPUT, {
      connections: 32,
      ms,
    });
    if (refused > 0) throw new Error("A call was refused.");
    return served.length;
  }
  const used = () => ({
    "a gateway": cpuOf(gateway.pid, true),
    "the NATS server": cpuOf(nats.pid, true),
    "a worker": cpuOf(pid, true),
    "the worker's cells": cpuOf(pid) - cpuOf(pid, true),
  });
  const warming = await load(8000);
  const [before, calls] = [used(), await load(10_000)];
  for (const [name, ms] of Object.entries(used()))
    report(`CPU time for each call through a gateway: ${name}`, (ms - before[name]) / calls, "ms");
  await finish();
  for (const [name, { home }] of Object.entries({ gateway: here, worker: there })) {
    const files = readdirSync(home).filter((file) => file.endsWith(".db"));
    const bytes = files.reduce((sum, file) => sum + statSync(join(home, file)).size, 0);
    report(`History for each call: the ${name}'s`, bytes / (warming + calls), "bytes");
  }
}
