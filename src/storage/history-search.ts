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
  /** Only the runs that wait for a confirmation. */
  isWaiting?: boolean;
}

/** A run that was resumed or confirmed has a row for each try. This selects the newest, unless another try is running. */
const IS_LAST_TRY = `(status = 'ok' OR (id NOT IN (SELECT id FROM live_runs) AND NOT EXISTS (
  SELECT 1 FROM history AS later WHERE later.id = history.id AND later.seq > history.seq AND later.kind = 'run')))`;

/** The filter as SQL. Users' text goes only into the values. */
function whereOf(
  database: Database,
  { skill, caller, status, code, since, until, top, isWaiting }: Filter,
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
    isWaiting === true && ["seq IN (SELECT seq FROM parked JOIN history USING (id) WHERE expires_at > ?)", Date.now()],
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

/** Lists the records that match one filter. */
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

  /** One page of runs, the last to end first. Their bodies are left empty, since a list does not show them. */
  runs(before: number, limit: number): HistoryRow[] {
    return this.#runsWhere("seq < ?", "seq DESC", before, limit);
  }

  /**
   * As `runs`, but the last to start first. No index has that order. A run is written after it starts, though, so a sample
   * of the newest records shows how far back the page can reach, and only the records since then are sorted.
   */
  runsByStart(before: number, limit: number): HistoryRow[] {
    const table = new HistoryTable(this.#database);
    const start = table.startOf(before - 1);
    const [onPage, ...bounds] =
      start === undefined ? ["seq < ?", before] : ["(started_at, seq) < (?, ?)", start, before];
    const sample = this.#runsWhere(onPage, "seq DESC", ...bounds, 2 * limit);
    const earliest = sample.map(({ startedAt }) => startedAt).sort((a, b) => b - a)[limit - 1] ?? 0;
    const after = table.lastWhere(({ written_at }) => written_at < earliest);
    return this.#runsWhere(`seq > ? AND ${onPage}`, "started_at DESC, seq DESC", after, ...bounds, limit);
  }

  /** `values` are those of the `condition`, and then the limit. */
  #runsWhere(condition: string, order: string, ...values: SqlValue[]): HistoryRow[] {
    const sql = `SELECT ${ROW_COLUMNS.replace(/body$/, "'' AS body")} FROM history
      WHERE kind = 'run' AND ${this.#where} AND ${condition} AND ${IS_LAST_TRY} ORDER BY ${order} LIMIT ?`;
    return this.#database.all(sql, ...this.#values, ...values);
  }

  /** One page of records of every kind, oldest first. */
  records(after: number, limit: number): (HistoryRow & { hash: string })[] {
    const sql = `SELECT ${ROW_COLUMNS}, hash FROM history WHERE seq > ? AND ${this.#where} ORDER BY seq LIMIT ${limit}`;
    return this.#database.all(sql, after, ...this.#values);
  }
}
