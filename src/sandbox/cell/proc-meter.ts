import { closeSync, existsSync, openSync, readSync } from "node:fs";
import type { Meter, Sample } from "../meter.js";

const TICK_MS = 10;
/** A long call's memory is read every 8 ms, so a string of very short ones needs it no more often than this. */
const FRESH_MS = 1;
const scratch = Buffer.allocUnsafeSlow(1024);
let pageBytes: number | undefined;

function pageSize(): number {
  if (pageBytes !== undefined) return pageBytes;
  const fd = openSync("/proc/self/smaps", "r");
  try {
    const head = reread(fd);
    pageBytes = Number(/KernelPageSize:\s+(\d+) kB/.exec(head)?.[1] ?? 4) * 1024;
    return pageBytes;
  } finally {
    closeSync(fd);
  }
}

function reread(fd: number): string {
  return scratch.toString("latin1", 0, readSync(fd, scratch, 0, scratch.length, 0));
}

/**
 * Reads a process's usage from `/proc`, through files that stay open. `schedstat` is exact but covers one thread.
 * `stat` covers all threads in ticks of 10 ms and is slower, so it is read only during a long call.
 */
export class ProcMeter implements Meter {
  readonly #stat: number;
  readonly #statm: number;
  readonly #schedstat: number | undefined;
  #lastQuickSample = { at: 0, memory: 0 };
  #othersSeenMs = 0;
  #othersChargedMs = 0;

  constructor(pid: number) {
    this.#stat = openSync(`/proc/${pid}/stat`, "r");
    this.#statm = openSync(`/proc/${pid}/statm`, "r");
    this.#schedstat = existsSync(`/proc/${pid}/schedstat`) ? openSync(`/proc/${pid}/schedstat`, "r") : undefined;
  }

  quickSample(): Sample {
    const now = performance.now();
    if (now - this.#lastQuickSample.at > FRESH_MS) this.#lastQuickSample = { at: now, memory: this.#memory() };
    return { cpuMs: this.#mainMs() + this.#othersChargedMs, memory: this.#lastQuickSample.memory };
  }

  sample(isFirst: boolean): Sample {
    const mainMs = this.#mainMs();
    const othersMs = Math.max(this.#othersSeenMs, this.#totalMs() - mainMs);
    // CPU time that other threads used before this call is not charged to it.
    if (!isFirst) this.#othersChargedMs += othersMs - this.#othersSeenMs;
    this.#othersSeenMs = othersMs;
    return { cpuMs: mainMs + this.#othersChargedMs, memory: this.#memory() };
  }

  close(): void {
    for (const fd of [this.#stat, this.#statm, this.#schedstat]) if (fd !== undefined) closeSync(fd);
  }

  #mainMs(): number {
    return this.#schedstat === undefined ? this.#totalMs() : Number.parseInt(reread(this.#schedstat), 10) / 1e6;
  }

  #totalMs(): number {
    const text = reread(this.#stat);
    const fields = text.slice(text.lastIndexOf(")") + 2).split(" ", 13);
    return (Number(fields[11]) + Number(fields[12])) * TICK_MS;
  }

  /** Resident pages, less those of files such as Deno's own code. */
  #memory(): number {
    const [, resident, shared] = reread(this.#statm).split(" ", 3);
    return (Number(resident) - Number(shared)) * pageSize();
  }
}
