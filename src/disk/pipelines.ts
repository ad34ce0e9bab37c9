import { spawnSync } from "node:child_process";
import { fstatSync } from "node:fs";
import { findLsof, LSOF_TIMEOUT_MS, processIds } from "./open-files.js";
import { statOf } from "./paths.js";

/** For each process id, the pipes at its standard input and output. Both ends of a pipe have the same name. */
type Stages = Map<number, (string | undefined)[]>;

export const isPiped = (): boolean => [0, 1].some((fd) => fstatSync(fd).isFIFO());

function stagesByProc(): Stages {
  const pipeAt = (pid: number, fd: number) => {
    const stats = statOf(`/proc/${pid}/fd/${fd}`);
    return stats?.isFIFO() ? String(stats.ino) : undefined;
  };
  return new Map(processIds().map((pid) => [pid, [pipeAt(pid, 0), pipeAt(pid, 1)]]));
}

/**
 * Reads `lsof -Fpftdin`, which prints a line for each field. A `FIFO` has an inode. On macOS an unnamed pipe is a `PIPE`,
 * whose two ends each give their own handle and then the other's.
 */
export function parseLsof(fields: string): Stages {
  const stages: Stages = new Map();
  for (const listed of fields.split(/^p/m).slice(1)) {
    const pipes: (string | undefined)[] = [];
    for (const file of listed.split(/^f/m).slice(1)) {
      const handles = /^tPIPE\nd(\w+)\nn->(\w+)/m.exec(file)?.slice(1);
      pipes[Number.parseInt(file, 10)] = handles?.sort().join() ?? /^tFIFO\n(?:d.*\n)?i(\d+)/m.exec(file)?.[1];
    }
    stages.set(Number.parseInt(listed, 10), pipes);
  }
  return stages;
}

/** For a system with no `/proc`. */
export function stagesByLsof(): Stages {
  const lsof = findLsof();
  const options = { encoding: "utf8", timeout: LSOF_TIMEOUT_MS, maxBuffer: Number.POSITIVE_INFINITY } as const;
  return parseLsof((lsof && spawnSync(lsof, ["-nPw", "-d", "0,1", "-Fpftdin"], options).stdout) || "");
}

/** A waiting call asks about every other call at each poll, so one listing serves for this long. */
const LISTING_MS = 1000;
let listing = { until: 0, stages: new Map() as Stages };

function currentStages(): Stages {
  if (performance.now() < listing.until) return listing.stages;
  const stages = process.platform === "linux" ? stagesByProc() : stagesByLsof();
  listing = { until: performance.now() + LISTING_MS, stages };
  return stages;
}

function feeds(from: number, to: number, stages: Stages): boolean {
  const [first, last] = [stages.get(from)?.[1], stages.get(to)?.[0]];
  if (first === undefined || last === undefined) return false;
  const reached = new Set([first]);
  for (const pipe of reached)
    for (const [input, output] of stages.values()) if (input === pipe && output) reached.add(output);
  return reached.has(last);
}

/** Whether two processes are stages of one shell pipeline, with any number of stages between them. */
export const isOnePipeline = (a: number, b: number, stages = currentStages()): boolean =>
  a !== b && (feeds(a, b, stages) || feeds(b, a, stages));
