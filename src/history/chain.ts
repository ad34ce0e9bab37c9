import { sha256 } from "../disk/files.js";
import type { Database, SqlValue } from "../storage/database.js";
import { type HistoryColumns, HistoryTable, type StoredContext } from "../storage/history-table.js";
import { SummaryTable } from "../storage/summary-table.js";
import { summarizeWritten } from "./summaries.js";

/* Records form a hash chain: each record's hash covers the hash before it, so `audit.ts` can detect an edit or a gap. */

/** The JSON that is stored beside a run's record. The hash chain does not cover it. */
export interface Payload {
  input?: string;
  output?: string;
  journal?: string;
  /** Why a part is missing. */
  note?: string;
  /** The skill's files, which are stored once for each digest. */
  code?: { digest: string; read(): string | undefined };
}

/** One record, before it is written. */
export interface HistoryEntry extends HistoryColumns {
  context: StoredContext;
  body: string;
  payload?: Payload;
  /** Set where the run may already have a record, which this one replaces in statistics. */
  mayBeRetry?: true;
}

/** About how many bytes a row and its indexes take, not counting the body. */
const ROW_BYTES = 330;

export function linkHash(before: string, values: SqlValue[]): string {
  return sha256(before + JSON.stringify(values));
}

export function contextOf(value: object): StoredContext {
  const json = JSON.stringify(value);
  return { hash: sha256(json).slice(0, 32), json };
}

/** Returns the number of bytes added. */
function storePayload(table: HistoryTable, seq: number, { input, output, journal, note, code }: Payload): number {
  const parts = [input, output, journal, note].map((part) => part ?? null);
  table.addPayload(seq, parts, code?.digest ?? null);
  const files = code && !table.hasCode(code.digest) ? code.read() : undefined;
  if (code && files) table.addCode(code.digest, files);
  return [...parts, files].reduce((sum: number, part) => sum + (part ? Buffer.byteLength(part) : 0), 0);
}

/** Adds records to the chain. Call this within a transaction, whose lock puts the records of all processes in one order. */
export function append(database: Database, entries: HistoryEntry[]): void {
  const table = new HistoryTable(database);
  const head = table.head();
  const [first, before] = [head.seq + 1, head.hash];
  head.written_at = Math.max(head.written_at, Date.now());
  for (const context of new Set(entries.map((entry) => entry.context)))
    table.addContext(context, head.seq + entries.length);
  const values: SqlValue[] = [];
  for (const entry of entries) {
    const {
      kind,
      id,
      parent,
      skill,
      version,
      caller,
      door,
      status,
      code,
      startedAt,
      durationUs,
      costMicros,
      context,
      body,
      payload,
    } = entry;
    if (entry.mayBeRetry) new SummaryTable(database).forgetRun(id);
    head.seq++;
    head.size_through += ROW_BYTES + body.length + (payload ? storePayload(table, head.seq, payload) : 0);
    // The order is that of `HASHED_COLUMNS` in the history table.
    const row = [
      head.seq,
      head.written_at,
      head.size_through,
      kind,
      id,
      parent,
      skill,
      version,
      caller,
      door,
      status,
      code,
      startedAt,
      durationUs,
      costMicros,
      context.hash,
      body,
    ];
    head.hash = linkHash(head.hash, row);
    values.push(...row, head.hash);
  }
  table.append(values, head);
  summarizeWritten(database, { entries, first, hashes: { before, after: head.hash } });
}
