import { MB } from "../contract/units.js";
import type { Database } from "./database.js";

/** When an owner's entries take more than this, the oldest are evicted. */
const MAX_BYTES_FOR_EACH_OWNER = 64 * MB;

export interface CacheEntry {
  /** JSON. */
  value: string;
  ttlMs?: number;
}

/** Cached values with optional expiry. Each owner has its own keys and its own size limit. */
export class CacheTable {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  get(owner: string, key: string): string | undefined {
    const sql = "SELECT value FROM cache WHERE owner = ? AND key = ? AND (expires_at IS NULL OR expires_at > ?)";
    const row = this.#database.get<{ value: string }>(sql, owner, key, Date.now());
    return row && this.#database.encryption.tryDecrypt(row.value);
  }

  /** Reads and writes in one transaction, so that no other process's update is lost. */
  update(owner: string, key: string, change: (value: string | undefined) => CacheEntry): void {
    this.#database.transaction(() => this.set(owner, [[key, change(this.get(owner, key))]]));
  }

  set(owner: string, entries: Iterable<[key: string, entry: CacheEntry]>): void {
    const database = this.#database;
    const now = Date.now();
    database.transaction(() => {
      database.run("DELETE FROM cache WHERE expires_at <= ?", database.trustedNow());
      for (const [key, { value, ttlMs }] of entries) {
        const expiry = ttlMs === undefined ? null : now + ttlMs;
        const size = Buffer.byteLength(key) + Buffer.byteLength(value);
        const stored = database.encryption.encrypt(value);
        database.run("INSERT OR REPLACE INTO cache VALUES (?, ?, ?, ?, ?, ?)", owner, key, stored, size, now, expiry);
      }
      const held = database.get<{ bytes: number }>("SELECT total(size) AS bytes FROM cache WHERE owner = ?", owner);
      if ((held?.bytes ?? 0) <= MAX_BYTES_FOR_EACH_OWNER) return;
      database.run(
        `DELETE FROM cache WHERE rowid IN (SELECT id FROM (
           SELECT rowid AS id, sum(size) OVER (ORDER BY stored_at DESC, rowid DESC) AS kept FROM cache WHERE owner = ?
         ) WHERE kept > ?)`,
        owner,
        MAX_BYTES_FOR_EACH_OWNER,
      );
    });
  }
}
