import { isCall, outcomeOf, type RunOutcome } from "../contract/outcome.js";
import type { Status } from "../contract/record.js";
import type { RunRow } from "../storage/summary-table.js";

/** Some runs that are alike in all that statistics filter or group by, added up. */
export interface Tally {
  /** With the action. It is empty for a name that no skill has. */
  skill: string;
  version: string;
  caller: string;
  context: string;
  isNested: boolean;
  status: Status;
  code: string | null;
  outcome: RunOutcome;
  runs: number;
  costMicros: number;
  /** The earliest and the latest start. */
  from: number;
  to: number;
  /** The `seq` of the newest record. */
  newest: number;
  longestUs: number;
  /** A histogram of the calls that ended: a duration in microseconds, then how many took that long, and so on. */
  durations: number[];
}

/** The skill without its action or range. */
export const skillNameOf = (reference: string): string => reference.replace(/:.*|(?<=.)@.*/s, "");

export function tallyOf(row: RunRow): Tally {
  const [seq, named, version, caller, context, door, status, code, startedAt, durationUs, costMicros] = row;
  const [isNested, hasLaterTry, details] = [row[11] === 1, row[12] === 1, row[13]];
  const [isDryRun, isPart, hasNestedError] = [details?.[0] === 1, details?.[1] === 1, details?.[2] === 1];
  const outcome = hasLaterTry
    ? "uncounted"
    : outcomeOf({ door, status, code, version, isNested, isDryRun, isPart, hasNestedError });
  const isTimed = isCall(outcome) && status !== "interrupted";
  return {
    skill: version === "" && (code === "not_found" || code === "usage") ? "" : named,
    version,
    caller,
    context,
    isNested,
    status,
    code,
    outcome,
    runs: 1,
    costMicros,
    from: startedAt,
    to: startedAt,
    newest: seq,
    longestUs: isTimed ? durationUs : 0,
    durations: isTimed ? [durationUs, 1] : [],
  };
}

/**
 * Rounds down by less than 1%, to one of 350 values in each power of ten. Those include every number of two significant
 * digits, so no duration is rounded across the edge of a latency band.
 */
function roundedDown(microseconds: number): number {
  let unit = 1;
  while (microseconds >= 1000 * unit) unit *= 10;
  const step = unit * (microseconds < 200 * unit ? 1 : microseconds < 500 * unit ? 2 : 5);
  return microseconds - (microseconds % step);
}

/** Calls `visit` with each duration of a tally, and its count. */
export function eachDuration({ durations }: Tally, visit: (microseconds: number, count: number) => void): void {
  for (let at = 0; at < durations.length; at += 2) visit(durations[at] as number, durations[at + 1] as number);
}

/** Adds up the tallies that are alike, and rounds their durations, so that the result's size does not grow with the runs. */
export function condensed(tallies: Tally[]): Tally[] {
  const sums = new Map<string, { sum: Tally; counts: Map<number, number> }>();
  for (const tally of tallies) {
    const { skill, version, caller, context, isNested, status, code, outcome } = tally;
    // SQLite's text holds no zero byte, so the key is unambiguous.
    const key = `${skill}\0${version}\0${caller}\0${context}\0${isNested}\0${status}\0${code}\0${outcome}`;
    let known = sums.get(key);
    if (!known) {
      known = { sum: { ...tally, runs: 0, costMicros: 0 }, counts: new Map() };
      sums.set(key, known);
    }
    const { sum, counts } = known;
    sum.runs += tally.runs;
    sum.costMicros += tally.costMicros;
    sum.from = Math.min(sum.from, tally.from);
    sum.to = Math.max(sum.to, tally.to);
    sum.newest = Math.max(sum.newest, tally.newest);
    sum.longestUs = Math.max(sum.longestUs, tally.longestUs);
    eachDuration(tally, (microseconds, count) => {
      const rounded = roundedDown(microseconds);
      counts.set(rounded, (counts.get(rounded) ?? 0) + count);
    });
  }
  return Array.from(sums.values(), ({ sum, counts }) => {
    const durations: number[] = [];
    for (const [microseconds, count] of counts) durations.push(microseconds, count);
    return { ...sum, durations };
  });
}
