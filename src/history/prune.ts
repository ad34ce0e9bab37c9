import { MB } from "../contract/units.js";
import type { Database } from "../storage/database.js";
import { HistoryTable } from "../storage/history-table.js";
import { SummaryTable } from "../storage/summary-table.js";
import { WorkflowTable } from "../storage/workflow-table.js";
import { append } from "./chain.js";
import { eventEntry } from "./events.js";

export interface Retention {
  keep?: number;
  maxSize?: number;
}

export const DEFAULT_RETENTION = { keep: 30 * 86400e3, maxSize: 1024 * MB };
/** Bounds one pass, so that no call waits long on it. The next pass comes within a second. */
const MOST_AT_ONCE = 50_000;
/** A pass removes this much more than it must, so that passes are rare. */
const MARGIN = { time: 0.01, size: 0.1 };
const FUTURE_MS = 3600e3;

/** The `seq` of the newest record that is too old or over the size limit, or 0. */
function lastToGo(database: Database, { keep, maxSize }: Required<Retention>, now: number): number {
  const table = new HistoryTable(database);
  const head = table.head();
  if (keep === 0) return head.seq;
  const [oldest, least, future] = [now - keep, head.size_through - maxSize, Date.now() + FUTURE_MS];
  const last = table.lastWhere((position) => position.written_at <= oldest || position.size_through < least);
  // `written_at` never goes back. After a clock was ahead it stays in the future, and only the start times tell ages.
  return head.written_at > future ? Math.max(last, table.lastStartedBy(oldest, future, MOST_AT_ONCE)) : last;
}

/** Removes the start of the chain, and adds a record that says where the rest begins. Returns the number of runs removed. */
function removeThrough(database: Database, seq: number): number {
  const table = new HistoryTable(database);
  return database.transaction(() => {
    const anchor = table.hashAt(seq);
    if (anchor === undefined) return 0;
    const runs = table.removeThrough(seq);
    new SummaryTable(database).forget({ first: 0, last: seq });
    append(database, [eventEntry("prune", "", "", { through: seq, anchor, runs })]);
    table.removeContextsThrough(seq);
    return runs;
  });
}

/** Prunes at once and shrinks the database file, for `runs prune`. Returns the number of runs removed. */
export function prune(
  database: Database,
  { keep = DEFAULT_RETENTION.keep, maxSize = DEFAULT_RETENTION.maxSize }: Retention,
): number {
  const removed = removeThrough(database, lastToGo(database, { keep, maxSize }, Date.now()));
  new WorkflowTable(database).removeStale(Date.now() - keep);
  database.shrink();
  return removed;
}

/** Prunes a bounded number of records, for a process that is still serving calls. */
export function enforceRetention(
  database: Database,
  { keep = DEFAULT_RETENTION.keep, maxSize = DEFAULT_RETENTION.maxSize }: Retention,
): void {
  const now = database.trustedNow();
  if (lastToGo(database, { keep, maxSize }, now) === 0) return;
  const last = lastToGo(database, { keep: keep * (1 - MARGIN.time), maxSize: maxSize * (1 - MARGIN.size) }, now);
  removeThrough(database, Math.min(last, (new HistoryTable(database).positionFrom(0)?.seq ?? 0) + MOST_AT_ONCE));
}
