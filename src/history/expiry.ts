import type { Database } from "../storage/database.js";
import { HistoryTable } from "../storage/history-table.js";
import { removeExpiredParked } from "../storage/parked-table.js";
import { ResultTable } from "../storage/result-table.js";
import { WorkflowTable } from "../storage/workflow-table.js";
import { DEFAULT_RETENTION, enforceRetention, type Retention } from "./prune.js";

const EVERY_MS = { records: 1000, others: 60_000 };

/** Removes expired data while a process records runs, and clears the write-ahead log so that no copy stays on disk. */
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
    const table = new HistoryTable(this.#database);
    const oldest = table.oldestSeq();
    enforceRetention(this.#database, retention);
    const others = this.#isDue("others") ? this.#removeOthers(retention) : 0;
    if (this.#isLogStale || others > 0 || table.oldestSeq() !== oldest) this.#isLogStale = !this.#database.clearLog();
  }

  #isDue(kind: keyof typeof EVERY_MS): boolean {
    if (performance.now() < this.#next[kind]) return false;
    this.#next[kind] = performance.now() + EVERY_MS[kind];
    return true;
  }

  /** Removes old checkpoints, parked calls and stored results. Returns the number removed. */
  #removeOthers({ keep = DEFAULT_RETENTION.keep }: Retention): number {
    const [database, now] = [this.#database, this.#database.trustedNow()];
    database.presence.sweep(now);
    const workflows = new WorkflowTable(database).removeStale(now - keep);
    return workflows + removeExpiredParked(database, now) + new ResultTable(database).removeExpired(now);
  }
}
