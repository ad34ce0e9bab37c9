import type { Stats } from "node:fs";
import { statOf } from "./paths.js";

/** File times advance in ticks, so a second change this soon after the first could leave the same fingerprint. */
export const CLOCK_TICK_MS = 20;
/** One `stat` costs about 3 µs. A longer list is checked less often, so that checking stays a small share of the time. */
const PATHS_FOR_EACH_CALL = 16;
const REST_MS_FOR_EACH_PATH = 0.05;

/** The parts of a `stat` result that show a change. A whole result holds four dates, which makes thousands slow to keep. */
export type Fingerprint = Pick<Stats, "ino" | "size" | "ctimeMs" | "mtimeMs" | "mode">;

export function fingerprintOf({ ino, size, ctimeMs, mtimeMs, mode }: Stats): Fingerprint {
  return { ino, size, ctimeMs, mtimeMs, mode };
}

export function sameFile(a: Fingerprint | undefined, b: Fingerprint | undefined): boolean {
  return a?.ino === b?.ino && a?.size === b?.size && a?.ctimeMs === b?.ctimeMs && a?.mtimeMs === b?.mtimeMs;
}

/** Whether the last change is old enough that another one would give the file a different time. */
export function isSettled(stats: Fingerprint, tickMs = CLOCK_TICK_MS, now = Date.now()): boolean {
  return Math.abs(now - stats.ctimeMs) >= tickMs;
}

/**
 * Lets a batch of calls share one check of each file. That is safe only for calls that all arrived before the batch began,
 * such as the requests that one tick of the event loop has read.
 */
export class CheckBatch {
  #current: object | undefined;

  /** Identifies the batch that is open, if one is. */
  get current(): object | undefined {
    return this.#current;
  }

  begin(): void {
    this.#current = {};
  }

  end(): void {
    this.#current = undefined;
  }
}

/** The `stat` results of files that were read, which show whether any has changed since. Add each path before reading it. */
export class Fingerprints {
  readonly #seen: [string, Fingerprint | undefined][] = [];
  #isReliable = true;
  #restUntil = 0;
  #checkedIn: object | undefined;

  add(path: string): Stats | undefined {
    const stats = statOf(path);
    this.#seen.push([path, stats && fingerprintOf(stats)]);
    if (stats && !isSettled(stats)) this.#isReliable = false;
    return stats;
  }

  /** Checks every file now. */
  unchanged(): boolean {
    this.#isReliable &&= this.#seen.every(([path, stats]) => sameFile(stats, statOf(path)));
    return this.#isReliable;
  }

  /** The cheaper check, for the call path. It runs once in a batch, and pauses between checks of a long list. */
  seemUnchanged(batch?: CheckBatch): boolean {
    const current = batch?.current;
    if (!this.#isReliable) return false;
    if (current && this.#checkedIn === current) return true;
    if (this.#seen.length > PATHS_FOR_EACH_CALL) {
      const now = performance.now();
      if (now < this.#restUntil) return true;
      this.#restUntil = now + this.#seen.length * REST_MS_FOR_EACH_PATH;
    }
    this.#checkedIn = current;
    return this.unchanged();
  }
}
