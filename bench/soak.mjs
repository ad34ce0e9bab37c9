// Drives a server with every kind of skill while its cells are killed and a skill is rewritten: `npm run soak [minutes]`.
// Meanwhile one connection to `skillcell mcp <name>` calls an MCP server, and now and then crashes it.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import Database from "libsql";
import { median } from "./measure.mjs";
import { BIN, place } from "./place.mjs";
import { GOOD, INPUTS, MISBEHAVING, mockServices, soakFiles, versioned } from "./soak-skills.mjs";

const MS = Number(process.argv[2] ?? 20) * 60_000;
const CLIENTS = 8;
const pick = (list) => list[Math.floor(Math.random() * list.length)];

const outside = await mockServices();
const here = place(await soakFiles(outside.origin));
const temporary = join(here.home, "../tmp");
for (const folder of [temporary, here.home]) mkdirSync(folder);
writeFileSync(join(here.home, "config.yaml"), JSON.stringify(outside.config));
here.node([
  BIN,
  "approve",
  "--yes",
  "--dev",
  ...Object.keys({ ...GOOD, ...MISBEHAVING }).map((name) => name.split(":")[0]),
]);
here.node([BIN, "run", "server"]);
const tokens = ["a", "b"]
  .map((name) => here.node([BIN, "caller", "add", name, "--skills", "*,script:exec", "--json"]))
  .map((text) => JSON.parse(text).token);
const env = { ...process.env, SKILLCELL_HOME: here.home, TMPDIR: temporary };
const server = spawn(process.execPath, [BIN, "serve", "--json", "--port", "0"], {
  cwd: here.workspace,
  env,
  stdio: ["ignore", "pipe", "inherit"],
});
const { url } = JSON.parse((await once(server.stdout, "data"))[0]);
const relay = new StdioClientTransport({
  command: process.execPath,
  args: [BIN, "mcp", "server"],
  cwd: here.workspace,
  env,
});
const client = new Client({ name: "soak", version: "1.0.0" }, { versionNegotiation: { mode: "legacy" } });
await client.connect(relay);

/** Returns "" if `read` throws, because a process can end between any two reads of `/proc`. */
function orNothing(read) {
  try {
    return read();
  } catch {
    return "";
  }
}
const proc = (pid, name) => orNothing(() => readFileSync(`/proc/${pid}/${name}`, "utf8"));
const under = (pid) =>
  (proc(pid, `task/${pid}/children`).match(/\d+/g) ?? []).flatMap((child) => [Number(child), ...under(child)]);

const tally = { calls: 0, misbehaving: 0, hitByAKill: 0, hitByAnUpdate: 0, cellsKilled: 0, updates: 0, wrong: 0 };
const more = { conflicts: 0, relayed: 0, serverCrashes: 0 };
const written = [];
const [ids, samples, until] = [new Set(), [], Date.now() + MS];

async function oneCall() {
  const isBad = Math.random() < 0.1;
  const [skill, text, oldest] = [pick(Object.keys(isBad ? MISBEHAVING : GOOD)), randomUUID(), tally.updates];
  const headers = { authorization: `Bearer ${pick(tokens)}` };
  const result = await (
    await fetch(`${url}/skills/${skill}/execute`, {
      method: "POST",
      headers,
      body: JSON.stringify(INPUTS[skill]?.(text) ?? { text }),
    })
  ).json();
  const { ok, output, error, run } = result;
  ids.add(run?.id);
  tally.calls++;
  tally.misbehaving += Number(isBad);
  if (ok && skill === "stager") written.push(text);
  if (isBad ? error?.code === MISBEHAVING[skill].code : ok && GOOD[skill](output, text, oldest)) return;
  if (/ended before it gave a result|Cannot start a cell/.test(error?.message)) tally.hitByAKill++;
  else if (skill === "stager" && error?.code === "conflict") more.conflicts++;
  else if (skill === "versioned" && error?.code === "integrity" && error.retryable) tally.hitByAnUpdate++;
  else if (++tally.wrong <= 20) console.log(`Wrong, for ${skill} of ${text}: ${JSON.stringify(result).slice(0, 600)}`);
}

async function relayedCall() {
  const [text, crash] = [randomUUID(), Math.random() < 0.002];
  const answer = await client.callTool({ name: "echo", arguments: { text, crash } });
  more.relayed++;
  more.serverCrashes += Number(crash);
  if (crash ? /state was lost/.test(answer.content[0]?.text) : answer.structuredContent?.text === text) return;
  if (++tally.wrong <= 20) console.log(`Wrong, for the relay of ${text}: ${JSON.stringify(answer).slice(0, 600)}`);
}

function killACell() {
  const cell = pick(under(server.pid).filter((pid) => /^\S*\/deno\0run\0/.test(proc(pid, "cmdline"))));
  if (cell && orNothing(() => process.kill(cell, "SIGKILL"))) tally.cellsKilled++;
}

function update() {
  writeFileSync(join(here.workspace, "next.ts"), versioned(tally.updates + 1));
  renameSync(join(here.workspace, "next.ts"), join(here.workspace, "skills/versioned/execute.ts"));
  tally.updates++;
}

const residentMb = (pid) => Math.round(Number(/VmRSS:\s*(\d+)/.exec(proc(pid, "status"))[1]) / 1024);

function sample() {
  samples.push({
    "resident MB": residentMb(server.pid),
    "the relay's resident MB": residentMb(relay.pid),
    "the relay's descriptors": readdirSync(`/proc/${relay.pid}/fd`).length,
    descriptors: readdirSync(`/proc/${server.pid}/fd`).length,
    processes: under(server.pid).length,
    "temporary files": readdirSync(temporary).length,
  });
}

async function every(ms, work) {
  while (Date.now() < until) await Promise.all([work(), ms && sleep(ms)]);
}
await Promise.all([
  every(1000, killACell),
  every(3000, update),
  every(20, relayedCall),
  every(MS / 400, sample),
  ...Array.from({ length: CLIENTS }, () => every(0, oneCall)),
]);

const started = [...under(server.pid), ...under(relay.pid)];
await client.close();
server.kill();
await once(server, "close");
await sleep(500);
outside.close();
const recorded = new Set(
  new Database(join(here.home, "skillcell.db"))
    .prepare("SELECT id FROM history WHERE kind = 'run'")
    .all()
    .map(({ id }) => id),
);
const landed = new Set(readFileSync(join(here.workspace, "staged/log"), "utf8").match(/[\da-f-]{36}/g));
const left = {
  "lost writes": written.filter((text) => !landed.has(text)).length,
  "writes of failed calls": landed.size - written.filter((text) => landed.has(text)).length,
  "lost records": [...ids].filter((id) => !recorded.has(id)).length,
  "processes left": started.filter((pid) => proc(pid, "cmdline") !== "").length,
  "temporary files left": readdirSync(temporary).length,
};
// The first quarter is for warming up.
const quarter = (which, name) =>
  median(samples.slice((which * samples.length) / 4, ((which + 1) * samples.length) / 4).map((each) => each[name]));
const growth = Object.keys(samples[0]).map((name) => [name, [0, 1, 2, 3].map((which) => quarter(which, name))]);
console.log(
  { ...tally, ...more, stagedWrites: written.length, ...left },
  here.node([BIN, "runs", "audit", "--verify"]).toString(),
);
console.log("Medians of each quarter:", Object.fromEntries(growth));
const hasGrown = growth.some(([, [, second, , last]]) => last > second * 1.15 + 4);
if (hasGrown || tally.wrong > 0 || Object.values(left).some(Boolean)) process.exitCode = 1;
