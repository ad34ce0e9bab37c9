import type { Database } from "../storage/database.js";
import { WorkflowTable } from "../storage/workflow-table.js";
import { DEFAULT_RETENTION, holdRetention, type Retention } from "./prune.js";

const EVERY_MS = { records: 1000, others: 60_000 };

/** Removes what has outlived its time, as a process goes on recording, and sees that its bytes leave the disk. */
export class Expiry {
  readonly #database: Database;
  readonly #next = { records: 0, others: 0 };
  /** Set while the write-ahead log may still hold copies of removed rows. */
  #isLogStale = false;

  constructor(database: Database) {
    this.#database = database;
  }

  run(retention: Retention): void {
    if (!this.#isDue("records")) return;
    const oldest = this.#oldestRecord();
    holdRetention(this.#database, retention);
    const others = this.#isDue("others") ? this.#removeOthers(retention) : 0;
    if (this.#isLogStale || others > 0 || this.#oldestRecord() !== oldest)
      this.#isLogStale = !this.#database.clearLog();
  }

  #isDue(kind: keyof typeof EVERY_MS): boolean {
    if (performance.now() < this.#next[kind]) return false;
    this.#next[kind] = performance.now() + EVERY_MS[kind];
    return true;
  }

  #oldestRecord(): number | undefined {
    return this.#database.get<{ seq: number }>("SELECT min(seq) AS seq FROM history")?.seq;
  }

  /** Checkpoints, parked calls and kept results. Gives the number removed. */
  #removeOthers({ keep = DEFAULT_RETENTION.keep }: Retention): number {
    const [database, now] = [this.#database, Date.now()];
    let removed = new WorkflowTable(database).removeStale(now - keep);
    for (const table of ["parked", "results"]) {
      if (database.get(`SELECT 1 FROM ${table} WHERE expires_at <= ?`, now))
        removed += database.run(`DELETE FROM ${table} WHERE expires_at <= ?`, now);
    }
    return removed;
  }
}
