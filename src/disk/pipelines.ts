import { fstatSync, readdirSync } from "node:fs";
import { statOf } from "./paths.js";

/** The pipes at a process's standard input and output, by inode. */
export interface PipeEnds {
  pid: number;
  parent: number;
  input?: number;
  output?: number;
}

export function ownPipeEnds(): PipeEnds {
  const [input, output] = [0, 1].map((fd) => fstatSync(fd)).map((stats) => (stats.isFIFO() ? stats.ino : undefined));
  return { pid: process.pid, parent: process.ppid, input, output };
}

/** A waiting call asks about every other call at each poll, so one listing serves for this long. */
const LISTING_MS = 250;
let listing = { until: 0, stages: [] as (number | false | undefined)[][] };

/** The pipes at the standard input and output of each process. */
function currentStages(): typeof listing.stages {
  if (performance.now() < listing.until) return listing.stages;
  const stages = readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .map((pid) => [0, 1].map((fd) => statOf(`/proc/${pid}/fd/${fd}`)).map((stats) => stats?.isFIFO() && stats.ino));
  listing = { until: performance.now() + LISTING_MS, stages };
  return stages;
}

function feeds(from: PipeEnds, to: PipeEnds): boolean {
  if (from.output === undefined || to.input === undefined) return false;
  if (from.output === to.input) return true;
  // Without `/proc` the stages in between cannot be seen, but one shell starts them all.
  if (process.platform !== "linux") return from.parent === to.parent;
  const stages = currentStages();
  const reached = new Set([from.output]);
  for (const pipe of reached) for (const [input, output] of stages) if (input === pipe && output) reached.add(output);
  return reached.has(to.input);
}

/** Whether two processes are stages of one shell pipeline, with any number of stages between them. */
export const isOnePipeline = (a: PipeEnds, b: PipeEnds): boolean => a.pid !== b.pid && (feeds(a, b) || feeds(b, a));
