import type { Canary } from "../contract/installation.js";
import type { RunContext, Sla } from "../contract/record.js";
import type { Database } from "../storage/database.js";
import {
  type ContextTotals,
  type Filter,
  HistorySearch,
  type RunTotals,
  totalsByContext,
} from "../storage/history-search.js";
import { HistoryTable } from "../storage/history-table.js";
import { contextReader } from "./rows.js";

export const GROUPINGS = ["skill", "version", "owner", "caller", "label", "total"] as const;
type Grouping = (typeof GROUPINGS)[number];

export interface LastFailure {
  id: string;
  startedAt: string;
  code: string;
  message: string;
}

export interface Breach {
  skill: string;
  measure: keyof Sla;
  promised: number;
  measured: number;
}

export interface GroupStats extends Required<Sla> {
  /** The value that the group's runs share. When grouping by version, this is `skill@version`. */
  group: string;
  calls: number;
  errors: number;
  cost: number;
  breaches: Breach[];
  lastFailure?: LastFailure;
}

function measure(slices: ContextTotals[]): Required<Sla> & { calls: number; errors: number } {
  const sorted = Float64Array.from(slices.flatMap(({ durations }) => JSON.parse(durations) as number[])).sort();
  const rank = (share: number) => (sorted[Math.ceil(sorted.length * share) - 1] ?? 0) / 1000;
  const errors = slices.reduce((sum, slice) => sum + slice.errors, 0);
  const calls = slices.reduce((sum, slice) => sum + slice.calls, 0);
  return {
    calls,
    errors,
    errorRate: errors / calls || 0,
    p50: rank(0.5),
    p95: rank(0.95),
    p99: rank(0.99),
    max: rank(1),
  };
}

function groupBy(slices: RunTotals[], keyOf: (slice: RunTotals) => string): [string, RunTotals[]][] {
  const groups = new Map<string, RunTotals[]>();
  for (const slice of slices) groups.get(keyOf(slice))?.push(slice) ?? groups.set(keyOf(slice), [slice]);
  return [...groups].sort(([a], [b]) => (a < b ? -1 : 1));
}

/** Compares each skill in a group with the `sla` of its newest run there. */
function breachesOf(slices: RunTotals[], contextAt: (hash: string) => RunContext): Breach[] {
  return groupBy(slices, ({ skill }) => skill).flatMap(([skill, own]) => {
    const known = own.toSorted((a, b) => b.newest - a.newest).map(({ context }) => contextAt(context));
    const promises = Object.entries(known.find(({ path }) => path)?.sla ?? {}) as [keyof Sla, number][];
    const figures = promises.length > 0 ? measure(own) : undefined;
    return promises.flatMap(([name, promised]) =>
      figures && figures[name] > promised ? [{ skill, measure: name, promised, measured: figures[name] }] : [],
    );
  });
}

function lastFailureOf(database: Database, slices: RunTotals[]): LastFailure | undefined {
  const seq = slices.reduce((most, { newestFailed }) => Math.max(most, newestFailed ?? 0), 0);
  const row = seq > 0 && new HistoryTable(database).failure(seq);
  if (!row) return undefined;
  return { id: row.id, startedAt: new Date(row.at).toISOString(), code: row.code, message: row.message };
}

/** Percentiles are exact, by nearest rank. Tests and replays are left out. Of a run's earlier tries, only the cost counts. */
export function statsOf(database: Database, filter: Filter, by: Grouping): GroupStats[] {
  const slices = new HistorySearch(database, filter).totals();
  const contextAt = contextReader(database);
  const keyOf = (slice: RunTotals): string => {
    if (by === "total") return "";
    if (by === "version") return `${slice.skill}@${slice.version}`;
    return by === "skill" || by === "caller" ? slice[by] : (contextAt(slice.context)[by] ?? "");
  };
  return groupBy(slices, keyOf).map(([group, own]) => ({
    group,
    ...measure(own),
    cost: own.reduce((sum, { cost }) => sum + cost, 0) / 1e6,
    breaches: breachesOf(own, contextAt),
    lastFailure: lastFailureOf(database, own),
  }));
}

export type Side = ReturnType<typeof measure>;

/** Measures a canary and the installed version, over their runs since the canary started. */
export function sidesOf(database: Database, { copy, startedAt }: Canary): { installed: Side; canary: Side } {
  const slices = totalsByContext(database, copy.name, startedAt);
  const contextAt = contextReader(database);
  const sideAt = (path: string) => measure(slices.filter(({ context }) => contextAt(context).path === path));
  return { installed: sideAt(copy.installPath), canary: sideAt(copy.path) };
}
