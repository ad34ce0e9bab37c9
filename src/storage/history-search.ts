import type { ErrorCode } from "../contract/errors.js";
import type { Status } from "../contract/record.js";
import type { Database, SqlValue } from "./database.js";
import { type HistoryColumns, type HistoryRow, HistoryTable, ROW_COLUMNS } from "./history-table.js";

export interface Filter {
  /** A skill's name matches its actions too. */
  skill?: string;
  caller?: string;
  status?: Status;
  code?: ErrorCode;
  /** Bounds on the start time, in milliseconds since 1970. */
  since?: number;
  until?: number;
  /** Leaves nested calls out. */
  top?: boolean;
}

/** The runs of one skill, version, caller and context, added up. */
export interface RunTotals {
  skill: string;
  version: string;
  caller: string;
  context: string;
  /** The `seq` of the newest run, and of the newest that failed. */
  newest: number;
  newestFailed: number | null;
  calls: number;
  errors: number;
  cost: number;
  /** A JSON array of microseconds. It leaves out interrupted runs, whose duration is unknown. */
  durations: string;
}

/** Statistics leave out tests and replays. */
const COUNTED = "kind = 'run' AND door NOT IN ('test', 'replay')";
/** A run that was resumed or confirmed has a row for each try. This selects the newest, unless another try is running. */
const IS_LAST_TRY = `(status = 'ok' OR (id NOT IN (SELECT id FROM live_runs) AND NOT EXISTS (
  SELECT 1 FROM history AS later WHERE later.id = history.id AND later.seq > history.seq AND later.kind = 'run')))`;

/** The filter as SQL. Users' text goes only into the values. */
function whereOf(
  database: Database,
  { skill, caller, status, code, since, until, top }: Filter,
): [string, ...SqlValue[]] {
  const conditions: ([string, ...SqlValue[]] | false)[] = [
    // The first and the `!=` conditions repeat the indexes' expressions exactly, or SQLite would not use the indexes.
    skill !== undefined && ["substr(skill, 1, instr(skill || ':', ':') - 1) = ?", skill.split(":")[0] as string],
    skill?.includes(":") === true && ["skill = ?", skill],
    caller !== undefined && [caller === "" ? "caller = ?" : "caller = ? AND caller != ''", caller],
    status !== undefined && [status === "ok" ? "status = ?" : "status = ? AND status != 'ok'", status],
    code !== undefined && ["code = ?", code],
    since !== undefined && [
      "seq > ? AND started_at >= ?",
      new HistoryTable(database).lastWhere((position) => position.written_at < since),
      since,
    ],
    until !== undefined && ["started_at < ?", until],
    top === true && ["parent IS NULL"],
  ];
  const given = conditions.filter((each) => each !== false);
  return [["1", ...given.map(([sql]) => sql)].join(" AND "), ...given.flatMap(([, ...values]) => values)];
}

/** Applies a filter in memory, for a run that has no record yet. Keep this in step with `whereOf`. */
export function matches(
  entry: Pick<HistoryColumns, "skill" | "caller" | "status" | "startedAt" | "parent">,
  {
    skill = entry.skill,
    caller = entry.caller,
    status = entry.status,
    since = 0,
    until = Number.POSITIVE_INFINITY,
    top,
  }: Filter,
): boolean {
  const isNamed = entry.skill === skill || entry.skill.startsWith(`${skill}:`);
  return (
    isNamed &&
    entry.caller === caller &&
    entry.status === status &&
    entry.startedAt >= since &&
    entry.startedAt < until &&
    !(top && entry.parent)
  );
}

/** Lists and adds up the records that match one filter. */
export class HistorySearch {
  readonly #database: Database;
  readonly #where: string;
  readonly #values: SqlValue[];

  constructor(database: Database, filter: Filter) {
    const [where, ...values] = whereOf(database, filter);
    this.#database = database;
    this.#where = where;
    this.#values = values;
  }

  /** One page of runs, newest first. Their bodies are left empty, since a list does not show them. */
  runs(before: number, limit: number): HistoryRow[] {
    const sql = `SELECT ${ROW_COLUMNS.replace(/body$/, "'' AS body")} FROM history WHERE kind = 'run' AND seq < ? AND ${this.#where} AND ${IS_LAST_TRY} ORDER BY seq DESC LIMIT ?`;
    return this.#database.all(sql, before, ...this.#values, limit);
  }

  /** One page of records of every kind, oldest first. */
  records(after: number, limit: number): (HistoryRow & { hash: string })[] {
    const sql = `SELECT ${ROW_COLUMNS}, hash FROM history WHERE seq > ? AND ${this.#where} ORDER BY seq LIMIT ${limit}`;
    return this.#database.all(sql, after, ...this.#values);
  }

  totals(): RunTotals[] {
    return this.#database.all(
      `SELECT skill, version, caller, context, max(seq) AS newest, total(cost_micros) AS cost,
       sum(${IS_LAST_TRY}) AS calls, sum(status != 'ok' AND ${IS_LAST_TRY}) AS errors,
       max(seq) FILTER (WHERE status = 'failed' AND ${IS_LAST_TRY}) AS newestFailed,
       json_group_array(duration_us) FILTER (WHERE status != 'interrupted' AND ${IS_LAST_TRY}) AS durations
     FROM history WHERE ${COUNTED} AND ${this.#where} GROUP BY context, skill, version, caller`,
      ...this.#values,
    );
  }

  /** The first and last start times, and all durations as a JSON array. `first` is `null` if no run matches. */
  timings(): { first: number | null; last: number; durations: string } | undefined {
    return this.#database.get(
      `SELECT min(started_at) AS first, max(started_at) AS last,
       json_group_array(duration_us) FILTER (WHERE status != 'interrupted') AS durations ${this.#fromLastTries}`,
      ...this.#values,
    );
  }

  /** Periods are numbered from 1970, and one with no runs has no row. */
  countsByPeriod(periodMs: number): { period: number; calls: number; errors: number }[] {
    const sql = `SELECT CAST(started_at / ? AS INTEGER) AS period, count(*) AS calls, sum(status != 'ok') AS errors ${this.#fromLastTries} GROUP BY period`;
    return this.#database.all(sql, periodMs, ...this.#values);
  }

  /** The hash of the newest run's context. */
  newestContext(): string | undefined {
    const sql = `SELECT context ${this.#fromLastTries} ORDER BY seq DESC LIMIT 1`;
    return this.#database.get<{ context: string }>(sql, ...this.#values)?.context;
  }

  get #fromLastTries(): string {
    return `FROM history WHERE ${COUNTED} AND ${IS_LAST_TRY} AND ${this.#where}`;
  }
}

export type ContextTotals = Pick<RunTotals, "context" | "calls" | "errors" | "durations">;

/** Adds up a skill's runs by context. Cancelled and parked calls are left out, since they say nothing of its health. */
export function totalsByContext(database: Database, skill: string, since: number): ContextTotals[] {
  return database.all(
    `SELECT context, count(*) AS calls, sum(status != 'ok') AS errors,
       json_group_array(duration_us) FILTER (WHERE status != 'interrupted') AS durations FROM history
     WHERE substr(skill, 1, instr(skill || ':', ':') - 1) = ? AND started_at >= ? AND kind = 'run'
       AND door NOT IN ('test', 'replay') AND code IS NOT 'cancelled'
       AND code IS NOT 'confirmation_required' GROUP BY context`,
    skill,
    since,
  );
}
