import { MB } from "../contract/units.js";
import type { Database, SqlValue } from "./database.js";

const KEEP_MS = 24 * 3_600_000;
const BYTES_FOR_EACH_CALLER = 256 * MB;

export interface ResultRow {
  id: string;
  caller: string;
  fingerprint: string | null;
  /** The process that reserved the row, and runs the call. */
  process: string;
  /** The result. This is `null` while the call runs, and empty once the result has been evicted. */
  json: string | null;
}

const SELECT = "SELECT id, caller, fingerprint, process, json FROM results WHERE expires_at > ?";

/** The results that callers can collect later. They are stored encrypted, for one day. */
export class ResultTable {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  find(id: string): ResultRow | undefined {
    return this.#first(`${SELECT} AND id = ?`, Date.now(), id);
  }

  /** Adds a row for a call that is starting. If the caller has used the idempotency key before, returns that row instead. */
  reserve(id: string, caller: string, key: string | null, fingerprint: string | null): ResultRow | undefined {
    const [database, now] = [this.#database, this.#database.trustedNow()];
    return database.transaction(() => {
      this.#deleteExpired(now);
      const earlier = this.#first(`${SELECT} AND caller = ? AND key = ?`, now, caller, key);
      const values = [id, caller, key, fingerprint, database.owner(), Date.now() + KEEP_MS];
      if (!earlier) database.run("INSERT INTO results VALUES (?, ?, ?, ?, ?, ?, 0, NULL)", ...values);
      return earlier;
    });
  }

  /** Evicts the oldest results of a caller who has too many. Their idempotency keys stay, so that no call is made twice. */
  store(id: string, caller: string, json: string): void {
    const database = this.#database;
    database.transaction(() => {
      this.#deleteExpired(database.trustedNow());
      database.run(
        `INSERT INTO results VALUES (?, ?, NULL, NULL, '', ?, ?, ?)
       ON CONFLICT (id) DO UPDATE SET json = excluded.json, size = excluded.size, expires_at = excluded.expires_at`,
        id,
        caller,
        Date.now() + KEEP_MS,
        json.length,
        database.encryption.encrypt(json),
      );
      // Adding up the sizes is slow, so it is done about once for each megabyte stored.
      if (Math.random() * MB > json.length) return;
      database.run(
        `UPDATE results SET json = '', size = 0 WHERE rowid IN (SELECT at FROM (
         SELECT rowid AS at, sum(size) OVER (ORDER BY expires_at DESC) AS kept FROM results WHERE caller = ? AND size > 0
       ) WHERE kept > ?)`,
        caller,
        BYTES_FOR_EACH_CALLER,
      );
    });
  }

  remove(id: string): void {
    this.#database.run("DELETE FROM results WHERE id = ?", id);
  }

  /** Returns the number removed. It reads first, so that it takes the write lock only when there is work to do. */
  removeExpired(now: number): number {
    return this.#database.get("SELECT 1 FROM results WHERE expires_at <= ?", now) ? this.#deleteExpired(now) : 0;
  }

  #deleteExpired(now: number): number {
    return this.#database.run("DELETE FROM results WHERE expires_at <= ?", now);
  }

  #first(sql: string, ...values: SqlValue[]): ResultRow | undefined {
    const [row] = this.#database.all<ResultRow>(sql, ...values);
    return row?.json ? { ...row, json: this.#database.encryption.decrypt(row.json) } : row;
  }
}
