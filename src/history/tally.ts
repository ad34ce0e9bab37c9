import { isCall, outcomeFactsOf, outcomeOf, type RunOutcome } from "../contract/outcome.js";
import type { Status } from "../contract/record.js";
import type { HistoryColumns } from "../storage/history-table.js";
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

type RunColumns = Omit<HistoryColumns, "kind" | "id" | "parent" | "door">;

export function tallyOfRow(row: RunRow): Tally {
  const [seq, skill, version, caller, context, door, status, code, startedAt, durationUs, costMicros] = row;
  const [isNested, hasLaterTry, details] = [row[11] === 1, row[12] === 1, row[13]];
  const [isDryRun, isPart, hasNestedError] = [details?.[0] === 1, details?.[1] === 1, details?.[2] === 1];
  const outcome = hasLaterTry
    ? "uncounted"
    : outcomeOf({ door, status, code, version, isNested, isDryRun, isPart, hasNestedError });
  const run = { skill, version, caller, status, code, startedAt, durationUs, costMicros };
  return tallyOf(run, seq, context, isNested, outcome);
}

/** The outcome of a run that is being written. Most bodies need no parsing. */
export function outcomeOfEntry({
  door,
  status,
  code,
  version,
  parent,
  body,
}: HistoryColumns & { body: string }): RunOutcome {
  const isPlain = status === "ok" && !body.includes('"dryRun":') && !body.includes('"part":');
  const { isDryRun, isPart, hasNestedError } = outcomeFactsOf(isPlain ? {} : JSON.parse(body));
  return outcomeOf({ door, status, code, version, isNested: parent !== null, isDryRun, isPart, hasNestedError });
}

export function tallyOf(run: RunColumns, seq: number, context: string, isNested: boolean, outcome: RunOutcome): Tally {
  const { skill: named, version, caller, status, code, startedAt, durationUs, costMicros } = run;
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

const isAlike = (a: Tally, b: Tally): boolean =>
  a.outcome === b.outcome &&
  a.version === b.version &&
  a.isNested === b.isNested &&
  a.status === b.status &&
  a.code === b.code;

interface Sum {
  total: Tally;
  counts: Map<number, number>;
}

function within<Value>(map: Map<string, Value>, key: string, create: () => Value): Value {
  return map.get(key) ?? (map.set(key, create()).get(key) as Value);
}

/** Adds up the tallies that are alike, and rounds their durations, so that the result's size does not grow with the runs. */
export class TallySums {
  readonly #all: Sum[] = [];
  /** By skill, caller and context. This is on the path of every record, and joining those into one key costs more. */
  readonly #index = new Map<string, Map<string, Map<string, Sum[]>>>();

  add(tally: Tally): void {
    const { total, counts } = this.#sumFor(tally);
    total.runs += tally.runs;
    total.costMicros += tally.costMicros;
    total.from = Math.min(total.from, tally.from);
    total.to = Math.max(total.to, tally.to);
    total.newest = Math.max(total.newest, tally.newest);
    total.longestUs = Math.max(total.longestUs, tally.longestUs);
    eachDuration(tally, (microseconds, count) => {
      const rounded = roundedDown(microseconds);
      counts.set(rounded, (counts.get(rounded) ?? 0) + count);
    });
  }

  tallies(): Tally[] {
    return this.#all.map(({ total, counts }) => {
      const durations: number[] = [];
      counts.forEach((count, microseconds) => void durations.push(microseconds, count));
      return { ...total, durations };
    });
  }

  #sumFor(tally: Tally): Sum {
    const callers = within(this.#index, tally.skill, () => new Map());
    const contexts = within(callers, tally.caller, () => new Map());
    const similar = within<Sum[]>(contexts, tally.context, () => []);
    const known = similar.find(({ total }) => isAlike(total, tally));
    if (known) return known;
    const sum = { total: { ...tally, runs: 0, costMicros: 0 }, counts: new Map() };
    similar.push(sum);
    this.#all.push(sum);
    return sum;
  }
}
