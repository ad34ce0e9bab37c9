import type { Sla } from "../contract/record.js";
import type { Database } from "../storage/database.js";
import { type Filter, HistorySearch } from "../storage/history-search.js";
import { contextReader } from "./rows.js";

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

function bandsOf(durations: number[]): Profile["latency"] {
  const bands = EDGES.slice(1).map((to, at) => ({ fromMs: (EDGES[at] as number) / 1000, toMs: to / 1000, calls: 0 }));
  for (const duration of durations) {
    const band = bands.find(({ toMs }) => duration / 1000 < toMs);
    if (band) band.calls++;
  }
  const isUsed = ({ calls }: { calls: number }) => calls > 0;
  return bands.slice(bands.findIndex(isUsed), bands.findLastIndex(isUsed) + 1);
}

/** Profiles the same runs that `statsOf` counts. The trend covers them all, and ends now or at `until`. */
export function profileOf(database: Database, filter: Filter, now = Date.now()): Profile {
  const search = new HistorySearch(database, filter);
  const whole = search.timings();
  if (!whole || whole.first === null) return { latency: [], periodMs: MINUTE, trend: [] };
  const end = Math.max(whole.last, Math.min(now, filter.until ?? now));
  const least = (end - whole.first) / (MOST_PERIODS - 1);
  const periodMs = PERIODS.find((each) => each >= least) ?? Math.ceil(least / DAY) * DAY;
  const rows = search.countsByPeriod(periodMs);
  const start = Math.max(filter.since ?? 0, Math.min(whole.first, end - (LEAST_PERIODS - 1) * periodMs));
  const first = Math.floor(start / periodMs);
  const trend = Array.from({ length: Math.floor(end / periodMs) - first + 1 }, (_, at) => {
    const { calls = 0, errors = 0 } = rows.find(({ period }) => period === first + at) ?? {};
    return { at: new Date((first + at) * periodMs).toISOString(), calls, errors };
  });
  const newest = search.newestContext();
  const sla = filter.skill !== undefined && newest ? contextReader(database)(newest).sla : undefined;
  return { latency: bandsOf(JSON.parse(whole.durations)), periodMs, trend, sla };
}
