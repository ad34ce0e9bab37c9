import type { Failure } from "../contract/errors.js";
import type { Database } from "../storage/database.js";
import { HistoryTable } from "../storage/history-table.js";
import type { HistoryEntry } from "./chain.js";

/**
 * Builds the last record of a run that was dropped while it waited, from the record that it was parked with. Returns
 * nothing if that record has been pruned. The journal is left out, since a replay would stop at the confirmation.
 */
export function droppedEntry(database: Database, id: string, error: Failure): HistoryEntry | undefined {
  const table = new HistoryTable(database);
  const row = table.findRun(id);
  if (!row) return undefined;
  const { seq, context, body, ...columns } = row;
  const payload = table.payload(seq);
  return {
    ...columns,
    status: "failed",
    code: error.code,
    durationUs: Math.max(0, Date.now() - row.startedAt) * 1000,
    costMicros: 0,
    context: { hash: context, json: table.context(context) ?? "{}" },
    body: JSON.stringify({ ...JSON.parse(body), error }),
    payload: payload && { input: payload.input ?? undefined, note: payload.note ?? undefined },
    mayBeRetry: true,
  };
}
