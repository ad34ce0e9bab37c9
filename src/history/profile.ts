import { isCall } from "../contract/outcome.js";
import type { Sla } from "../contract/record.js";
import type { Database } from "../storage/database.js";
import type { Filter } from "../storage/history-search.js";
import { contextReader } from "./rows.js";
import { slaOf } from "./stats.js";
import { talliesOf } from "./summaries.js";
import { eachDuration, type Tally } from "./tally.js";

const [MINUTE, HOUR, DAY] = [60e3, 3600e3, 86400e3];
const PERIODS = [MINUTE, 5 * MINUTE, 30 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, DAY, 7 * DAY];
const [LEAST_PERIODS, MOST_PERIODS] = [15, 61];
/** In microseconds: 0, then 1, 1.5, 2, 3, 5 and 7 times each power of ten, from 0.1 ms to beyond the longest wait. */
const EDGES = [
  0,
  ...Array.from({ length: 12 }, (_, at) => [10, 15, 20, 30, 50, 70].map((n) => n * 10 ** (at + 1))).flat(),
];

/** The distribution of some runs by duration and by start time. */
export interface Profile {
  /** A histogram. Each band includes `fromMs` and excludes `toMs`. */
  latency: { fromMs: number; toMs: number; calls: number }[];
  periodMs: number;
  trend: { at: string; calls: number; errors: number }[];
  /** The `sla` that the skill declared at its newest run. */
  sla?: Sla;
}

function bandsOf(tallies: Tally[]): Profile["latency"] {
  const bands = EDGES.slice(1).map((to, at) => ({ fromMs: (EDGES[at] as number) / 1000, toMs: to / 1000, calls: 0 }));
  for (const tally of tallies)
    eachDuration(tally, (microseconds, count) => {
      const band = bands.find(({ toMs }) => microseconds / 1000 < toMs);
      if (band) band.calls += count;
    });
  const isUsed = ({ calls }: { calls: number }) => calls > 0;
  return bands.slice(bands.findIndex(isUsed), bands.findLastIndex(isUsed) + 1);
}

function countsByPeriod(database: Database, filter: Filter, periodMs: number) {
  const counts = new Map<number, { calls: number; errors: number }>();
  for (const { outcome, from, runs } of talliesOf(database, filter, periodMs)) {
    if (!isCall(outcome)) continue;
    const period = Math.floor(from / periodMs);
    const { calls = 0, errors = 0 } = counts.get(period) ?? {};
    counts.set(period, { calls: calls + runs, errors: errors + (outcome === "failed" ? runs : 0) });
  }
  return counts;
}

/** Profiles the calls that `statsOf` counts. The trend covers them all, and ends now or at `until`. */
export function profileOf(database: Database, filter: Filter, now = Date.now()): Profile {
  return database.snapshot(() => {
    const tallies = talliesOf(database, filter);
    const sla = filter.skill === undefined ? undefined : slaOf(tallies, contextReader(database));
    const calls = tallies.filter(({ outcome }) => isCall(outcome));
    if (calls.length === 0) return { latency: [], periodMs: MINUTE, trend: [], sla };
    const earliest = calls.reduce((least, { from }) => Math.min(least, from), Number.POSITIVE_INFINITY);
    const end = calls.reduce((most, { to }) => Math.max(most, to), Math.min(now, filter.until ?? now));
    const least = (end - earliest) / (MOST_PERIODS - 1);
    const periodMs = PERIODS.find((each) => each >= least) ?? Math.ceil(least / DAY) * DAY;
    const counts = countsByPeriod(database, filter, periodMs);
    const start = Math.max(filter.since ?? 0, Math.min(earliest, end - (LEAST_PERIODS - 1) * periodMs));
    const first = Math.floor(start / periodMs);
    const trend = Array.from({ length: Math.floor(end / periodMs) - first + 1 }, (_, at) => ({
      at: new Date((first + at) * periodMs).toISOString(),
      ...(counts.get(first + at) ?? { calls: 0, errors: 0 }),
    }));
    return { latency: bandsOf(calls), periodMs, trend, sla };
  });
}
