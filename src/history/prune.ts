import { MB } from "../contract/units.js";
import type { Database } from "../storage/database.js";
import { WorkflowTable } from "../storage/workflow-table.js";
import { append, headOf } from "./chain.js";
import { eventEntry } from "./events.js";

export interface Retention {
  keep?: number;
  maxSize?: number;
}

export const DEFAULT_RETENTION = { keep: 30 * 86400e3, maxSize: 1024 * MB };
/** So that no call waits long on one pass. The next comes within a second. */
const MOST_AT_ONCE = 50_000;
/** A pass goes this much further than it must, so that passes are rare. */
const MARGIN = { time: 0.01, size: 0.1 };

interface Mark {
  seq: number;
  written_at: number;
  size_through: number;
}

const markAt = (database: Database, seq: number) =>
  database.get<Mark>("SELECT seq, written_at, size_through FROM history WHERE seq >= ? ORDER BY seq LIMIT 1", seq);

/** The last link for which something holds that holds for all before it too, or 0. */
export function lastWhere(database: Database, holds: (mark: Mark) => boolean): number {
  const first = markAt(database, 0);
  if (!first || !holds(first)) return 0;
  let [low, high] = [first.seq, headOf(database).seq];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    const mark = markAt(database, middle);
    if (mark && holds(mark)) low = middle;
    else high = middle - 1;
  }
  return low;
}

function lastToGo(database: Database, { keep, maxSize }: Required<Retention>): number {
  const [oldest, least] = [Date.now() - keep, headOf(database).size_through - maxSize];
  return lastWhere(database, (mark) => mark.written_at <= oldest || mark.size_through < least);
}

/** Removes the start of the chain, and adds a link that says where the rest begins. Gives the number of runs removed. */
function removeThrough(database: Database, seq: number): number {
  return database.transaction(() => {
    const last = database.get<{ hash: string }>("SELECT hash FROM history WHERE seq = ?", seq);
    if (!last) return 0;
    const { runs } = database.get<{ runs: number }>(
      "SELECT count(*) AS runs FROM history WHERE seq <= ? AND kind = 'run'",
      seq,
    ) as { runs: number };
    database.run("DELETE FROM history WHERE seq <= ?", seq);
    if (database.run("DELETE FROM payloads WHERE seq <= ?", seq) > 0)
      database.run("DELETE FROM kept_code WHERE digest NOT IN (SELECT code FROM payloads WHERE code IS NOT NULL)");
    append(database, [eventEntry("prune", "", "", { through: seq, anchor: last.hash, runs })]);
    database.run("DELETE FROM contexts WHERE last_seq <= ?", seq);
    return runs;
  });
}

export function prune(
  database: Database,
  { keep = DEFAULT_RETENTION.keep, maxSize = DEFAULT_RETENTION.maxSize }: Retention,
): number {
  const removed = removeThrough(database, lastToGo(database, { keep, maxSize }));
  new WorkflowTable(database).removeStale(Date.now() - keep);
  database.shrink();
  return removed;
}

export function holdRetention(
  database: Database,
  { keep = DEFAULT_RETENTION.keep, maxSize = DEFAULT_RETENTION.maxSize }: Retention,
): void {
  if (lastToGo(database, { keep, maxSize }) === 0) return;
  const last = lastToGo(database, { keep: keep * (1 - MARGIN.time), maxSize: maxSize * (1 - MARGIN.size) });
  removeThrough(database, Math.min(last, (markAt(database, 0)?.seq ?? 0) + MOST_AT_ONCE));
}
