import { readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { importSource } from "../scripts/import-source.mjs";
import { compare, report } from "./measure.mjs";
import { CHECKOUT, ECHO_SKILL, INPUT, place, succeeded } from "./place.mjs";

setFlagsFromString("--expose-gc");
const collect = runInNewContext("gc");

export async function hostMemory() {
  const runtime = await place(ECHO_SKILL).runtime();
  async function after(calls) {
    for (let n = 0; n < calls; n++) succeeded(await runtime.run("echo", INPUT));
    await setTimeout(200);
    collect();
    return process.memoryUsage();
  }
  const [before, later] = [await after(10_000), await after(100_000)];
  for (const [key, name] of Object.entries({ heapUsed: "heap", rss: "resident memory" })) {
    compare(`Host ${name} after 100,000 more calls, against before`, later[key] / 2 ** 20, before[key] / 2 ** 20, {
      most: 1.1,
      unit: "MB",
    });
  }
  await runtime.close();
}

export async function idleCell() {
  if (process.platform !== "linux") return;
  const { descendants } = await importSource(`${CHECKOUT}/test/support/processes.ts`);
  const before = new Set(descendants().map(({ pid }) => pid));
  const runtime = await place(ECHO_SKILL).runtime();
  for (let n = 0; n < 8; n++) succeeded(await runtime.run("echo", INPUT, { caller: `caller-${n}` }));
  await setTimeout(2000);
  const started = descendants().filter(({ pid }) => !before.has(pid));
  const cells = started.filter(({ command }) => /^\S*deno run /.test(command)).length;
  const each = (file, pattern) =>
    started.reduce((sum, { pid }) => sum + Number(pattern.exec(readFileSync(`/proc/${pid}/${file}`, "utf8"))[1]), 0) /
    cells;
  const cpuBefore = each("schedstat", /(\d+)/);
  await setTimeout(2000);
  report("An idle cell: memory of its own", each("smaps_rollup", /Private_Dirty:\s+(\d+)/) / 1024, "MB");
  report("An idle cell: CPU time in each second", (each("schedstat", /(\d+)/) - cpuBefore) / 2e6, "ms");
  await runtime.close();
}
