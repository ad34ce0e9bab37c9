import type { Database } from "./database.js";

/** The runs in progress that other processes can see, and the effects that they have begun. Entries and effects are JSON. */
export class LiveTable {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  add(id: string, entry: string): void {
    const sql = "INSERT OR REPLACE INTO live_runs (id, process, entry) VALUES (?, ?, ?)";
    this.#database.run(sql, id, this.#database.owner(), entry);
  }

  update(id: string, entry: string): void {
    this.#database.run("UPDATE live_runs SET entry = ? WHERE id = ?", entry, id);
  }

  addEffect(id: string, effect: string): void {
    this.#database.run("INSERT INTO live_effects VALUES (?, ?)", id, effect);
  }

  remove(id: string): void {
    this.#database.run("DELETE FROM live_runs WHERE id = ?", id);
    this.#database.run("DELETE FROM live_effects WHERE run = ?", id);
  }

  /** Newest first. */
  entries(): string[] {
    const sql = "SELECT entry FROM live_runs ORDER BY id DESC";
    return this.#database.all<{ entry: string }>(sql).map(({ entry }) => entry);
  }

  /** Newest first. */
  entriesOf(process: string): string[] {
    const sql = "SELECT entry FROM live_runs WHERE process = ? ORDER BY id DESC";
    return this.#database.all<{ entry: string }>(sql, process).map(({ entry }) => entry);
  }

  /** In the order in which they began. */
  effects(id: string): string[] {
    const sql = "SELECT effect FROM live_effects WHERE run = ? ORDER BY rowid";
    return this.#database.all<{ effect: string }>(sql, id).map(({ effect }) => effect);
  }

  processes(): string[] {
    const sql = "SELECT DISTINCT process FROM live_runs";
    return this.#database.all<{ process: string }>(sql).map(({ process }) => process);
  }

  /** Sets a flag that the run's process polls for. Returns false if no such run is in progress. */
  requestCancellation(id: string): boolean {
    return this.#database.run("UPDATE live_runs SET is_cancelled = 1 WHERE id = ?", id) > 0;
  }

  cancelledIds(): string[] {
    return this.#database.all<{ id: string }>("SELECT id FROM live_runs WHERE is_cancelled").map(({ id }) => id);
  }
}
