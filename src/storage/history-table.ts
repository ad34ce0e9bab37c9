import type { Status, Transport } from "../contract/record.js";
import type { Database, SqlValue } from "./database.js";

/** The columns by which a record is found. */
export interface HistoryColumns {
  kind: "run" | "approval" | "revocation" | "prune" | "undo" | "apply";
  id: string;
  parent: string | null;
  skill: string;
  version: string;
  caller: string;
  /** The transport. `door` is its stored name, which users also see in records. */
  door: Transport | "";
  status: Status;
  code: string | null;
  startedAt: number;
  durationUs: number;
  costMicros: number;
}

/** A record as it is read back. */
export interface HistoryRow extends HistoryColumns {
  seq: number;
  /** The hash of a row in `contexts`. */
  context: string;
  body: string;
}

/** Where a record lies in the history. All three numbers only grow, so a binary search can use any of them. */
interface HistoryPosition {
  seq: number;
  written_at: number;
  /** The approximate bytes of this record and all before it. */
  size_through: number;
}

/** The newest record. The head has a table of its own, so that an audit notices records deleted from the end. */
interface HistoryHead extends HistoryPosition {
  hash: string;
}

/** A `RunContext` as JSON. Many records share one, and name it by its hash. */
export interface StoredContext {
  hash: string;
  json: string;
}

type PayloadRow = { input: string | null; output: string | null; journaled: number; note: string | null };
type FailureRow = { id: string; at: number; code: string | null; message: string };

/** The columns of a `HistoryRow`. */
export const ROW_COLUMNS =
  "seq, kind, id, parent, skill, version, caller, door, status, code, started_at AS startedAt, duration_us AS durationUs, cost_micros AS costMicros, context, body";
/** The columns that a record's hash covers, in the order in which they are hashed. */
const HASHED_COLUMNS =
  "seq, written_at, size_through, kind, id, parent, skill, version, caller, door, status, code, started_at, duration_us, cost_micros, context, body";
const WIDTH = HASHED_COLUMNS.split(",").length + 1;
/** One statement for 32 rows is cheaper than 32 statements. The rows that remain go in one at a time. */
const INSERTS = [32, 1].map((rows) => ({
  width: rows * WIDTH,
  sql: `INSERT INTO history (${HASHED_COLUMNS}, hash) VALUES ${Array(rows).fill(`(${Array(WIDTH).fill("?")})`)}`,
}));

/** The records in `history`, with the contexts, payloads and skill files that they refer to. */
export class HistoryTable {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  head(): HistoryHead {
    const sql = "SELECT seq, hash, written_at, size_through FROM history_head";
    return this.#database.get<HistoryHead>(sql) as HistoryHead;
  }

  /** Adds records and moves the head. `values` holds each record's `HASHED_COLUMNS` and then its hash, in one flat list. */
  append(values: SqlValue[], head: HistoryHead): void {
    let at = 0;
    for (const { width, sql } of INSERTS)
      for (; at + width <= values.length; at += width) this.#database.run(sql, ...values.slice(at, at + width));
    const sql = "UPDATE history_head SET seq = ?, hash = ?, written_at = ?, size_through = ?";
    this.#database.run(sql, head.seq, head.hash, head.written_at, head.size_through);
  }

  /** The context is not pruned before the record `lastSeq` is. */
  addContext({ hash, json }: StoredContext, lastSeq: number): void {
    const sql = "INSERT INTO contexts VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET last_seq = excluded.last_seq";
    this.#database.run(sql, hash, json, lastSeq);
  }

  /** `parts` are the input, the output, the journal and the note. */
  addPayload(seq: number, parts: (string | null)[], codeDigest: string | null): void {
    this.#database.run("INSERT INTO payloads VALUES (?, ?, ?, ?, ?, ?)", seq, ...parts, codeDigest);
  }

  hasCode(digest: string): boolean {
    return this.#database.get("SELECT 1 FROM kept_code WHERE digest = ?", digest) !== undefined;
  }

  addCode(digest: string, files: string): void {
    this.#database.run("INSERT INTO kept_code VALUES (?, ?)", digest, files);
  }

  code(digest: string): string | undefined {
    return this.#database.get<{ files: string }>("SELECT files FROM kept_code WHERE digest = ?", digest)?.files;
  }

  context(hash: string): string | undefined {
    return this.#database.get<{ json: string }>("SELECT json FROM contexts WHERE hash = ?", hash)?.json;
  }

  contexts(): StoredContext[] {
    return this.#database.all("SELECT hash, json FROM contexts");
  }

  payload(seq: number): PayloadRow | undefined {
    const sql = "SELECT input, output, journal IS NOT NULL AS journaled, note FROM payloads WHERE seq = ?";
    return this.#database.get(sql, seq);
  }

  journal(id: string): string | undefined {
    const sql = "SELECT journal FROM payloads WHERE seq = (SELECT max(seq) FROM history WHERE id = ?)";
    return this.#database.get<{ journal: string | null }>(sql, id)?.journal ?? undefined;
  }

  /** A resumed run has several records, and this returns the newest. */
  findRun(id: string): HistoryRow | undefined {
    const sql = `SELECT ${ROW_COLUMNS} FROM history WHERE id = ? AND kind = 'run' ORDER BY seq DESC LIMIT 1`;
    return this.#database.get(sql, id);
  }

  /** The outermost run that ended last, other than tests and replays. */
  lastRun(): HistoryRow | undefined {
    return this.#database.get(
      `SELECT ${ROW_COLUMNS} FROM history WHERE kind = 'run' AND parent IS NULL AND door NOT IN ('replay', 'test') ORDER BY seq DESC LIMIT 1`,
    );
  }

  children(parent: string, limit: number): HistoryRow[] {
    const sql = `SELECT ${ROW_COLUMNS} FROM history WHERE parent = ? ORDER BY seq LIMIT ?`;
    return this.#database.all(sql, parent, limit);
  }

  /** The last call of a run that failed, and of a workflow's `step` if there is one. */
  failedChild(parent: string, step: string | null): HistoryRow | undefined {
    const sql = `SELECT ${ROW_COLUMNS} FROM history WHERE parent = ? AND status = 'failed' AND code != 'cancelled'
      ORDER BY body ->> 'step' IS ? DESC, seq DESC LIMIT 1`;
    return this.#database.get(sql, parent, step);
  }

  startOf(seq: number): number | undefined {
    return this.#database.get<{ at: number }>("SELECT started_at AS at FROM history WHERE seq = ?", seq)?.at;
  }

  failure(seq: number): FailureRow | undefined {
    const sql = "SELECT id, started_at AS at, code, body ->> '$.error.message' AS message FROM history WHERE seq = ?";
    return this.#database.get(sql, seq);
  }

  /** One page of records, each with its `HASHED_COLUMNS` in order and then its `hash`. */
  hashedRows(after: number, limit: number): Record<string, SqlValue>[] {
    const sql = `SELECT ${HASHED_COLUMNS}, hash FROM history WHERE seq > ? ORDER BY seq LIMIT ${limit}`;
    return this.#database.all(sql, after);
  }

  hashAt(seq: number): string | undefined {
    return this.#database.get<{ hash: string }>("SELECT hash FROM history WHERE seq = ?", seq)?.hash;
  }

  lastPruneBody(): string | undefined {
    const sql = "SELECT body FROM history WHERE kind = 'prune' AND json_valid(body) ORDER BY seq DESC LIMIT 1";
    return this.#database.get<{ body: string }>(sql)?.body;
  }

  oldestSeq(): number | undefined {
    return this.#database.get<{ seq: number }>("SELECT min(seq) AS seq FROM history")?.seq;
  }

  /** The position of the first record at or after `seq`. */
  positionFrom(seq: number): HistoryPosition | undefined {
    const sql = "SELECT seq, written_at, size_through FROM history WHERE seq >= ? ORDER BY seq LIMIT 1";
    return this.#database.get(sql, seq);
  }

  /**
   * The last of the oldest records that all started by `time`, or 0. One that started after `future` has a wrong time, and
   * goes with those around it. At most `most` records are examined.
   */
  lastStartedBy(time: number, future: number, most: number): number {
    const end = (this.positionFrom(0)?.seq ?? 0) + most;
    const newer =
      "SELECT seq FROM history NOT INDEXED WHERE seq < ? AND started_at > ? AND started_at <= ? ORDER BY seq LIMIT 1";
    const stop = this.#database.get<{ seq: number }>(newer, end, time, future)?.seq ?? end;
    const older = "SELECT seq FROM history NOT INDEXED WHERE seq < ? AND started_at <= ? ORDER BY seq DESC LIMIT 1";
    return this.#database.get<{ seq: number }>(older, stop, time)?.seq ?? 0;
  }

  /** Finds the last record that passes a test, or returns 0. This is a binary search, so all earlier ones must pass too. */
  lastWhere(test: (position: HistoryPosition) => boolean): number {
    const first = this.positionFrom(0);
    if (!first || !test(first)) return 0;
    let [low, high] = [first.seq, this.head().seq];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      const position = this.positionFrom(middle);
      if (position && test(position)) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  /** Deletes the records up to `seq`, their payloads, and skill files that only they used. Returns the number of runs. */
  removeThrough(seq: number): number {
    const database = this.#database;
    const sql = "SELECT count(*) AS runs FROM history WHERE seq <= ? AND kind = 'run'";
    const { runs } = database.get<{ runs: number }>(sql, seq) as { runs: number };
    database.run("DELETE FROM history WHERE seq <= ?", seq);
    if (database.run("DELETE FROM payloads WHERE seq <= ?", seq) > 0)
      database.run("DELETE FROM kept_code WHERE digest NOT IN (SELECT code FROM payloads WHERE code IS NOT NULL)");
    return runs;
  }

  removeContextsThrough(seq: number): void {
    this.#database.run("DELETE FROM contexts WHERE last_seq <= ?", seq);
  }
}
