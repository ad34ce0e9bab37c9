import type { ErrorCode } from "../contract/errors.js";
import type { Status } from "../contract/record.js";
import type { Database, SqlValue } from "../storage/database.js";
import type { HistoryEntry } from "./chain.js";
import { lastWhere } from "./prune.js";

export interface Filter {
  /** A skill's name matches its actions too. */
  skill?: string;
  caller?: string;
  status?: Status;
  code?: ErrorCode;
  /** Of the start, in milliseconds since 1970. */
  since?: number;
  until?: number;
  /** Leaves nested calls out. */
  top?: boolean;
}

/** A run that was resumed or confirmed has a row for each try. This holds of the newest, unless another is under way. */
export const IS_LAST_TRY = `(status = 'ok' OR (id NOT IN (SELECT id FROM live_runs) AND NOT EXISTS (
  SELECT 1 FROM history AS later WHERE later.id = history.id AND later.seq > history.seq AND later.kind = 'run')))`;

/** The filter as SQL. Users' text goes only into the values. */
export function whereOf(
  database: Database,
  { skill, caller, status, code, since, until, top }: Filter,
): [string, ...SqlValue[]] {
  const terms: ([string, ...SqlValue[]] | false)[] = [
    // The first spelling is that of an index.
    skill !== undefined && ["substr(skill, 1, instr(skill || ':', ':') - 1) = ?", skill.split(":")[0] as string],
    skill?.includes(":") === true && ["skill = ?", skill],
    caller !== undefined && [caller === "" ? "caller = ?" : "caller = ? AND caller != ''", caller],
    status !== undefined && [status === "ok" ? "status = ?" : "status = ? AND status != 'ok'", status],
    code !== undefined && ["code = ?", code],
    since !== undefined && [
      "seq > ? AND started_at >= ?",
      lastWhere(database, (mark) => mark.written_at < since),
      since,
    ],
    until !== undefined && ["started_at < ?", until],
    top === true && ["parent IS NULL"],
  ];
  const given = terms.filter((term) => term !== false);
  return [["1", ...given.map(([sql]) => sql)].join(" AND "), ...given.flatMap(([, ...values]) => values)];
}

/** The same filter, for a run that is not in the chain yet. */
export function matches(
  entry: Pick<HistoryEntry, "skill" | "caller" | "status" | "startedAt" | "parent">,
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
