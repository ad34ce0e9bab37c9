import type { Canary } from "../contract/installation.js";
import { APART, type Apart, isCall } from "../contract/outcome.js";
import type { RunContext, Sla } from "../contract/record.js";
import type { Database } from "../storage/database.js";
import type { Filter } from "../storage/history-search.js";
import { HistoryTable } from "../storage/history-table.js";
import { contextReader } from "./rows.js";
import { summarizeMissing, talliesOf } from "./summaries.js";
import { eachDuration, skillNameOf, type Tally } from "./tally.js";

export const GROUPINGS = ["skill", "action", "version", "owner", "caller", "label", "total"] as const;
export type Grouping = (typeof GROUPINGS)[number];

const INTERRUPTED = { code: "interrupted", message: "Its process ended before it did." };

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

/** Times are in milliseconds, and are `null` if no call has ended. */
export interface Figures extends Record<"p50" | "p95" | "p99" | "max", number | null> {
  calls: number;
  errors: number;
  errorRate: number;
}

export interface GroupStats extends Figures {
  /** The value that the group's runs share. When grouping by version, this is `skill@version`. */
  group: string;
  /** The runs that are not calls. */
  apart: Record<Apart, number>;
  cost: number;
  breaches: Breach[];
  lastFailure?: LastFailure;
}

function runsWhere(tallies: Tally[], test: (tally: Tally) => boolean): number {
  return tallies.reduce((sum, tally) => sum + (test(tally) ? tally.runs : 0), 0);
}

/** Returns a function that gives a percentile of the durations, by nearest rank. */
function percentilesOf(tallies: Tally[]): (share: number) => number | null {
  const counts = new Map<number, number>();
  let total = 0;
  for (const tally of tallies)
    eachDuration(tally, (microseconds, count) => {
      counts.set(microseconds, (counts.get(microseconds) ?? 0) + count);
      total += count;
    });
  const sorted = Float64Array.from(counts.keys()).sort();
  return (share) => {
    let left = Math.ceil(total * share);
    for (const microseconds of sorted) {
      left -= counts.get(microseconds) as number;
      if (left <= 0) return microseconds / 1000;
    }
    return null;
  };
}

function measure(tallies: Tally[]): Figures {
  const calls = runsWhere(tallies, ({ outcome }) => isCall(outcome));
  const errors = runsWhere(tallies, ({ outcome }) => outcome === "failed");
  const percentile = percentilesOf(tallies);
  const p50 = percentile(0.5);
  const max = p50 === null ? null : tallies.reduce((most, { longestUs }) => Math.max(most, longestUs), 0) / 1000;
  return { calls, errors, errorRate: errors / calls || 0, p50, p95: percentile(0.95), p99: percentile(0.99), max };
}

/** A tally with no key is left out. */
function groupBy(tallies: Tally[], keyOf: (tally: Tally) => string | undefined): [string, Tally[]][] {
  const groups = new Map<string, Tally[]>();
  for (const tally of tallies) {
    const key = keyOf(tally);
    if (key !== undefined) groups.get(key)?.push(tally) ?? groups.set(key, [tally]);
  }
  return [...groups].sort(([a], [b]) => (a < b ? -1 : 1));
}

/** Whether the runs reached a skill. Otherwise their name is only what a caller sent. */
const hasSkill = ({ version, outcome }: Tally): boolean => version !== "" || outcome === "failed";

/** The `sla` that one skill declared at its newest run. A run that was refused before the skill was read has none to give. */
export function slaOf(tallies: Tally[], contextAt: (hash: string) => RunContext): Sla | undefined {
  const newest = tallies.reduce<Tally | undefined>(
    (best, each) => (each.version !== "" && each.newest > (best?.newest ?? 0) ? each : best),
    undefined,
  );
  return newest && contextAt(newest.context).sla;
}

function breachesOf(tallies: Tally[], contextAt: (hash: string) => RunContext): Breach[] {
  return groupBy(tallies, ({ skill }) => skillNameOf(skill)).flatMap(([skill, own]) => {
    const promises = Object.entries(slaOf(own, contextAt) ?? {}) as [keyof Sla, number][];
    const figures = promises.length > 0 ? measure(own) : undefined;
    return promises.flatMap(([name, promised]) => {
      const measured = figures?.[name] ?? 0;
      return measured > promised ? [{ skill, measure: name, promised, measured }] : [];
    });
  });
}

function lastFailureOf(database: Database, tallies: Tally[]): LastFailure | undefined {
  const seq = tallies.reduce((most, { outcome, newest }) => (outcome === "failed" ? Math.max(most, newest) : most), 0);
  const row = seq > 0 && new HistoryTable(database).failure(seq);
  if (!row) return undefined;
  const { code, message } = row.code === null ? INTERRUPTED : row;
  return { id: row.id, startedAt: new Date(row.at).toISOString(), code: code ?? "", message };
}

/** A name that reached no skill makes no group of its own, and has no version, owner or label. */
function grouperOf(by: Grouping, tallies: Tally[], contextAt: (hash: string) => RunContext) {
  if (by === "total" || by === "caller") return ({ caller }: Tally) => (by === "caller" ? caller : "");
  if (by === "skill" || by === "action") {
    const nameOf = ({ skill }: Tally) => (by === "skill" ? skillNameOf(skill) : skill);
    const known = new Set(tallies.filter(hasSkill).map(nameOf));
    return (tally: Tally) => (known.has(nameOf(tally)) ? nameOf(tally) : undefined);
  }
  return (tally: Tally) => {
    if (!hasSkill(tally)) return undefined;
    return by === "version" ? `${skillNameOf(tally.skill)}@${tally.version}` : (contextAt(tally.context)[by] ?? "");
  };
}

/** `contract/outcome.ts` says which runs are calls. A skill's figures include its actions. */
export function statsOf(database: Database, filter: Filter, by: Grouping): GroupStats[] {
  summarizeMissing(database);
  return database.snapshot(() => {
    const tallies = talliesOf(database, filter).filter((each) => each.outcome !== "uncounted" || each.costMicros > 0);
    const contextAt = contextReader(database);
    return groupBy(tallies, grouperOf(by, tallies, contextAt)).map(([group, own]) => {
      const apart = APART.map((name) => [name, runsWhere(own, ({ outcome }) => outcome === name)]);
      return {
        group,
        ...measure(own),
        apart: Object.fromEntries(apart),
        cost: own.reduce((sum, { costMicros }) => sum + costMicros, 0) / 1e6,
        breaches: breachesOf(own, contextAt),
        lastFailure: lastFailureOf(database, own),
      };
    });
  });
}

export interface Side extends Figures {
  /** The runs that this version's own contract refused, for their input or for want of an approval. */
  rejected: number;
}

/** Measures a canary and the installed version, over their runs since the canary started. */
export function sidesOf(database: Database, { copy, startedAt }: Canary): { installed: Side; canary: Side } {
  const tallies = talliesOf(database, { skill: copy.name, since: startedAt });
  const contextAt = contextReader(database);
  const isRejected = ({ outcome, code }: Tally) =>
    outcome === "refused" && (code === "invalid_input" || code === "approval_required");
  function sideAt(path: string): Side {
    const own = tallies.filter(({ context }) => contextAt(context).path === path);
    return { ...measure(own), rejected: runsWhere(own, isRejected) };
  }
  return { installed: sideAt(copy.installPath), canary: sideAt(copy.path) };
}
