import type { Database } from "./database.js";

export interface CallerRow {
  name: string;
  /** The caller's limits, as JSON. `terms` is the column's stored name. */
  terms: string;
  created_at: number;
  revoked_at: number | null;
}

export interface DailyUsage {
  calls: number;
  cost: number;
}

const REVOKED = "revoked:";
const SELECT = "SELECT name, terms, created_at, revoked_at FROM callers";

/** A server's callers, and what each has used. A `day` is a number of days since 1970, in UTC. */
export class CallerTable {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  all(): CallerRow[] {
    return this.#database.all(`${SELECT} ORDER BY name`);
  }

  findByName(name: string): CallerRow | undefined {
    return this.#database.get(`${SELECT} WHERE name = ?`, name);
  }

  findByToken(tokenHash: string): CallerRow | undefined {
    return this.#database.get(`${SELECT} WHERE token_hash = ?`, tokenHash);
  }

  isRevoked(tokenHash: string): boolean {
    return this.findByToken(REVOKED + tokenHash) !== undefined;
  }

  /** Returns false if the name is taken. */
  add(name: string, tokenHash: string, limits: string): boolean {
    const sql = "INSERT OR IGNORE INTO callers (name, token_hash, terms, created_at) VALUES (?, ?, ?, ?)";
    return this.#database.run(sql, name, tokenHash, limits, Date.now()) > 0;
  }

  /** Also empties the caller's rate bucket, which was filled under the old rate. */
  setLimits(name: string, limits: string): void {
    this.#database.run("UPDATE callers SET terms = ?, rested_at = 0 WHERE name = ?", limits, name);
  }

  /** Also lifts a revocation. */
  setToken(name: string, tokenHash: string): void {
    this.#database.run("UPDATE callers SET token_hash = ?, revoked_at = NULL WHERE name = ?", tokenHash, name);
  }

  /** The hash gets a prefix, so that `findByToken` never finds it, and `isRevoked` still does. */
  revoke(name: string): void {
    const sql = `UPDATE callers SET token_hash = '${REVOKED}' || token_hash, revoked_at = ? WHERE name = ? AND revoked_at IS NULL`;
    this.#database.run(sql, Date.now(), name);
  }

  /** Adds `stepMs` to the rate bucket in one atomic statement. Returns false if the bucket would not be empty by `latest`. */
  addToBucket(name: string, now: number, stepMs: number, latest: number): boolean {
    const sql = "UPDATE callers SET rested_at = max(rested_at, ?) + ? WHERE name = ? AND rested_at <= ?";
    return this.#database.run(sql, now, stepMs, name, latest) > 0;
  }

  setBucket(name: string, emptyAt: number): void {
    this.#database.run("UPDATE callers SET rested_at = ? WHERE name = ?", emptyAt, name);
  }

  bucketEmptyAt(name: string): number {
    return this.#database.get<{ at: number }>("SELECT rested_at AS at FROM callers WHERE name = ?", name)?.at ?? 0;
  }

  usage(name: string, day: number): DailyUsage {
    const sql = "SELECT calls, cost_micros / 1e6 AS cost FROM caller_days WHERE caller = ? AND day = ?";
    return this.#database.get<DailyUsage>(sql, name, day) ?? { calls: 0, cost: 0 };
  }

  addCalls(name: string, day: number, calls: number, costMicros: number): void {
    this.#database.run(
      `INSERT INTO caller_days VALUES (?, ?, ?, ?)
       ON CONFLICT DO UPDATE SET calls = calls + excluded.calls, cost_micros = cost_micros + excluded.cost_micros`,
      name,
      day,
      calls,
      costMicros,
    );
  }

  correctUsage(name: string, day: number, refundedCalls: number, extraCostMicros: number): void {
    const sql = "UPDATE caller_days SET calls = calls - ?, cost_micros = cost_micros + ? WHERE caller = ? AND day = ?";
    this.#database.run(sql, refundedCalls, extraCostMicros, name, day);
  }
}
