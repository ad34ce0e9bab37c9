import { statfsSync } from "node:fs";
import { unlessSystemError } from "../../disk/file-errors.js";
import type { Sample } from "../meter.js";
import { fairMemory, processTree, type TreeProcess } from "./process-tree.js";

export interface TreeSample extends Sample {
  processes: number;
}

/** The share of the host's time that metering one jail may take. */
const DUTY = 0.1;

/** Adds up a jail's whole process tree, above what the jail itself used before its program started. */
export class TreeMeter {
  /** The processes that were there before the program, outermost first. */
  readonly idlePids: number[];
  readonly #root: number;
  readonly #limit: number;
  readonly #unsized: string[];
  readonly #baseline: TreeSample;
  readonly #fairBaseline: number | undefined;
  #lastSeen = new Map<number, number>();
  #endedCpuMs = 0;
  #cpuMs = 0;
  #restUntil = 0;

  /** `unsized` has the jail's folders in memory that nothing else limits. `depth` processes stand above its first. */
  constructor(root: number, memoryLimit: number, unsized: string[] = [], depth = 1) {
    this.#root = root;
    this.#limit = memoryLimit;
    const tree = processTree(root);
    this.idlePids = tree.map(({ pid }) => pid);
    this.#unsized = unsized.map((folder) => `/proc/${this.idlePids[depth]}/root${folder}`);
    this.#baseline = this.#total(tree);
    this.#fairBaseline = this.#baseline.memory > memoryLimit / 8 ? sum(tree.map(fairMemory)) : undefined;
  }

  /** The program's CPU time at the last sample. */
  get latestCpuMs(): number {
    return this.#cpuMs - this.#baseline.cpuMs;
  }

  /** Returns undefined if the last sample was too recent, so that metering stays within `DUTY`. */
  sample(): TreeSample | undefined {
    const started = performance.now();
    if (started < this.#restUntil) return undefined;
    const tree = processTree(this.#root);
    const total = this.#total(tree);
    let memory = total.memory - this.#baseline.memory;
    if (memory > this.#limit)
      memory = Math.min(memory, sum(tree.map(fairMemory)) - (this.#fairBaseline ?? this.#baseline.memory));
    memory = Math.max(memory, ...this.#unsized.map(bytesIn));
    this.#restUntil = started + Math.min(200, (performance.now() - started) / DUTY);
    return { cpuMs: total.cpuMs - this.#baseline.cpuMs, memory, processes: total.processes - this.#baseline.processes };
  }

  /**
   * An ended child's CPU time appears in its parent's, unless nobody waited for it. In that case its last sampled time
   * counts.
   */
  #total(tree: TreeProcess[]): TreeSample {
    const seen = new Map(tree.map(({ pid, cpuMs }) => [pid, cpuMs]));
    for (const [pid, cpuMs] of this.#lastSeen) if (!seen.has(pid)) this.#endedCpuMs += cpuMs;
    this.#lastSeen = seen;
    const waitedFor = sum(tree.map(({ childrenCpuMs }) => childrenCpuMs));
    this.#cpuMs = Math.max(this.#cpuMs, sum([...seen.values()]) + Math.max(waitedFor, this.#endedCpuMs));
    return { cpuMs: this.#cpuMs, memory: sum(tree.map(({ memory }) => memory)), processes: tree.length };
  }
}

function bytesIn(fileSystem: string): number {
  const usage = unlessSystemError(() => statfsSync(fileSystem));
  return usage ? (usage.blocks - usage.bfree) * usage.bsize : 0;
}

function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}
