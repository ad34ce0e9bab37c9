import { spawn } from "node:child_process";
import { once } from "node:events";
import { Agent, get } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { compare, interleave, median, percentile } from "./measure.mjs";
import { BIN, place, succeeded } from "./place.mjs";

const NAMES = Array.from({ length: 10 }, (_, at) => `text-${at}`);
const SKILLS = Object.fromEntries(
  NAMES.map((name) => [`skills/${name}/SKILL.md`, `---\nname: ${name}\ndescription: Text.\n---\nText`]),
);

/** Adds to a history with real calls of ten skills that need no sandbox. */
async function withRecords(count, here = place(SKILLS)) {
  const runtime = await here.runtime();
  for (let at = 0; at < count; at++) succeeded(await runtime.run(NAMES[at % NAMES.length], { at }));
  await runtime.close();
  return here;
}

/** Asks for `/healthz` every millisecond, in rounds with and without a request for `/stats` always under way. */
async function healthDuringStats(here, middle) {
  const child = spawn(process.execPath, [BIN, "serve", "--json", "--port", "0"], {
    cwd: here.workspace,
    env: { ...here.env, SKILLCELL_TOKEN: undefined },
    stdio: ["ignore", "pipe", "inherit"],
  });
  process.on("exit", () => child.kill());
  const { url, token } = JSON.parse((await once(child.stdout, "data"))[0]);
  const options = { agent: new Agent({ keepAlive: true }), headers: { authorization: `Bearer ${token}` } };
  async function ask(path) {
    const [response] = await once(get(url + path, options), "response");
    if (response.statusCode !== 200) throw new Error(`${path} gave ${response.statusCode}.`);
    await once(response.resume(), "end");
  }
  const queries = ["since=7d", `since=${middle}&by=caller`, "skill=text-1&by=total&profile=true"];
  const times = { idle: [], busy: [] };
  for (let round = 0; round < 22; round++) {
    let isBusy = round % 2 === 1;
    const into = round < 2 ? [] : isBusy ? times.busy : times.idle;
    const asking = (async () => {
      for (let at = 0; isBusy; at++) await ask(`/stats?${queries[at % queries.length]}`);
    })();
    for (let probe = 0; probe < 400; probe++) {
      const started = performance.now();
      await ask("/healthz");
      into.push(performance.now() - started);
      await sleep(1);
    }
    isBusy = false;
    await asking;
  }
  child.kill();
  await once(child, "close");
  const [busy, idle] = [percentile(times.busy, 0.99), percentile(times.idle, 0.99)];
  compare("P99 of `/healthz` while `/stats` runs on 300,000 records, against idle", busy, idle, { most: 2 });
}

export async function largeHistory() {
  const [small, large] = [await withRecords(1000), await withRecords(150_000)];
  const middle = new Date().toISOString();
  await healthDuringStats(await withRecords(150_000, large), middle);
  await withRecords(700_000, large);
  for (const [name, most] of Object.entries({ list: 2, stats: 3 })) {
    const command = (here) => () => here.node([BIN, "runs", name]);
    const times = await interleave(15, { small: command(small), large: command(large) });
    const work = `\`runs ${name}\` with a million records, against a thousand`;
    compare(work, median(times.large), median(times.small), { most });
  }
}
