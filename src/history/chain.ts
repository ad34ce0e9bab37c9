import { hash } from "node:crypto";
import type { Status, Transport } from "../contract/record.js";
import type { Database, SqlValue } from "../storage/database.js";

/** What is kept of a run beside its record, as JSON. It is no part of the chain. */
export interface Payload {
  input?: string;
  output?: string;
  journal?: string;
  /** Why a part is missing. */
  note?: string;
  /** The skill's files, which are stored once for each digest. */
  code?: { digest: string; read(): string | undefined };
}

export interface StoredContext {
  hash: string;
  json: string;
}

/** One link of the chain, before it is written. */
export interface HistoryEntry {
  kind: "run" | "approval" | "revocation" | "prune" | "undo" | "apply";
  id: string;
  parent: string | null;
  skill: string;
  version: string;
  caller: string;
  door: Transport | "";
  status: Status;
  code: string | null;
  startedAt: number;
  durationUs: number;
  costMicros: number;
  context: StoredContext;
  body: string;
  payload?: Payload;
}

/** All that a link's hash covers, in order, after the hash of the link before it. */
export const COLUMNS =
  "seq, written_at, size_through, kind, id, parent, skill, version, caller, door, status, code, started_at, duration_us, cost_micros, context, body";
const WIDTH = COLUMNS.split(",").length + 1;
/** About what a row takes beside its body, with its indexes. */
const ROW_BYTES = 330;
const BATCHES = [32, 1];
const INSERTS = BATCHES.map(
  (rows) => `INSERT INTO history (${COLUMNS}, hash) VALUES ${Array(rows).fill(`(${Array(WIDTH).fill("?")})`)}`,
);

export interface Head {
  seq: number;
  hash: string;
  written_at: number;
  size_through: number;
}

export function digestText(text: string): string {
  return hash("sha256", text);
}

export function linkHash(before: string, values: SqlValue[]): string {
  return digestText(before + JSON.stringify(values));
}

export function contextOf(value: object): StoredContext {
  const json = JSON.stringify(value);
  return { hash: digestText(json).slice(0, 32), json };
}

export function headOf(database: Database): Head {
  return database.get<Head>("SELECT seq, hash, written_at, size_through FROM history_head") as Head;
}

/** Gives the bytes that it added. */
function keep(database: Database, seq: number, { input, output, journal, note, code }: Payload): number {
  const parts = [input, output, journal, note].map((part) => part ?? null);
  database.run("INSERT INTO payloads VALUES (?, ?, ?, ?, ?, ?)", seq, ...parts, code?.digest ?? null);
  const isNew = code && !database.get("SELECT 1 FROM kept_code WHERE digest = ?", code.digest);
  const files = isNew ? code.read() : undefined;
  if (code && files) database.run("INSERT INTO kept_code VALUES (?, ?)", code.digest, files);
  return [...parts, files].reduce((sum: number, part) => sum + (part ? Buffer.byteLength(part) : 0), 0);
}

/** Only within a transaction, whose lock orders the links of all processes. */
export function append(database: Database, entries: HistoryEntry[]): Head {
  const head = headOf(database);
  head.written_at = Math.max(head.written_at, Date.now());
  for (const { hash, json } of new Set(entries.map(({ context }) => context)))
    database.run(
      "INSERT INTO contexts VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET last_seq = excluded.last_seq",
      hash,
      json,
      head.seq + entries.length,
    );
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
    head.seq++;
    head.size_through += ROW_BYTES + body.length + (payload ? keep(database, head.seq, payload) : 0);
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
  let at = 0;
  for (const [which, rows] of BATCHES.entries()) {
    for (; at + rows * WIDTH <= values.length; at += rows * WIDTH)
      database.run(INSERTS[which] as string, ...values.slice(at, at + rows * WIDTH));
  }
  database.run(
    "UPDATE history_head SET seq = ?, hash = ?, written_at = ?, size_through = ?",
    head.seq,
    head.hash,
    head.written_at,
    head.size_through,
  );
  return head;
}
