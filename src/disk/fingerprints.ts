import type { Stats } from "node:fs";
import { statOf } from "./paths.js";

/** File times move in ticks, so a second change this soon after the first could leave the same stamp. */
const CLOCK_TICK_MS = 20;
/** Each look costs about 3 µs. Longer lists are looked at less often, so that watching stays a small share of the time. */
const PATHS_FOR_EACH_CALL = 16;
const REST_MS_FOR_EACH_PATH = 0.05;

export function sameFile(a: Stats | undefined, b: Stats | undefined): boolean {
  return a?.ino === b?.ino && a?.size === b?.size && a?.ctimeMs === b?.ctimeMs && a?.mtimeMs === b?.mtimeMs;
}

/** Whether a further change would be sure to show in the file's times. */
export function isSettled(stats: Stats, tickMs = CLOCK_TICK_MS, now = Date.now()): boolean {
  return Math.abs(now - stats.ctimeMs) >= tickMs;
}

let moment: object | undefined;

/**
 * For work that was all asked for before now, such as the requests that one turn of the event loop has read. One look at
 * each file then serves all of it. The result ends that.
 */
export function shareLooks(): () => void {
  moment = {};
  return () => {
    moment = undefined;
  };
}

/** Tells whether anything that was read from disk has changed since. Add each path before reading it. */
export class Fingerprints {
  readonly #seen: [string, Stats | undefined][] = [];
  #reliable = true;
  #restUntil = 0;
  #lookedIn: object | undefined;

  add(path: string): Stats | undefined {
    const stats = statOf(path);
    this.#seen.push([path, stats]);
    if (stats && !isSettled(stats)) this.#reliable = false;
    return stats;
  }

  unchanged(lookNow = false): boolean {
    if (!this.#reliable) return false;
    if (moment && this.#lookedIn === moment) return true;
    if (!lookNow && this.#seen.length > PATHS_FOR_EACH_CALL) {
      const now = performance.now();
      if (now < this.#restUntil) return true;
      this.#restUntil = now + this.#seen.length * REST_MS_FOR_EACH_PATH;
    }
    this.#lookedIn = moment;
    this.#reliable = this.#seen.every(([path, stats]) => sameFile(stats, statOf(path)));
    return this.#reliable;
  }
}
