import { SkillcellError } from "../contract/errors.js";
import type { Database } from "./database.js";

const FORMAT_VERSION = 1;
const MOST_FAILED = 1000;

/** A `running` run whose process is dead can be resumed, like an `interrupted` one. A run that succeeds is removed. */
export type RunState = "running" | "interrupted" | "waiting" | "failed";

export interface RunRow {
  id: string;
  state: RunState;
  process: string;
  workspace: string;
  service: string | null;
  /** How many times the run was resumed after a failure. */
  epoch: number;
  isCancelled: 0 | 1;
}

export interface Checkpoint {
  seq: number;
  unit: string;
  name: string;
  at: number;
  value: string;
}

export const isUnderWay = (database: Database, { state, process }: RunRow): boolean =>
  state === "running" && database.presence.isAlive(process);

const COLUMNS = "id, version, state, process, workspace, service, epoch, is_cancelled AS isCancelled";

/** The workflow runs that can be resumed, and their checkpoints. A scope is one workflow within a run. */
export class WorkflowTable {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  add(id: string, workspace: string, service: string | null): void {
    const sql = "INSERT INTO workflow_runs VALUES (?, ?, 'running', ?, ?, ?, 0, 0, ?)";
    this.#database.run(sql, id, FORMAT_VERSION, this.#database.owner(), workspace, service, Date.now());
  }

  find(id: string): RunRow | undefined {
    const row = this.#database.get<RunRow & { version: number }>(
      `SELECT ${COLUMNS} FROM workflow_runs WHERE id = ?`,
      id,
    );
    if (!row || row.version <= FORMAT_VERSION) return row;
    throw new SkillcellError("incompatible", "A newer Skillcell began this run.", { hint: "Upgrade Skillcell." });
  }

  /** Oldest first. */
  unfinished(workspace: string): RunRow[] {
    const sql = `SELECT ${COLUMNS} FROM workflow_runs WHERE workspace = ? AND state != 'failed' AND version <= ? ORDER BY id`;
    return this.#database.all(sql, workspace, FORMAT_VERSION);
  }

  update({ id, state, epoch, service }: RunRow): void {
    const sql = "UPDATE workflow_runs SET state = ?, process = ?, epoch = ?, service = ?, changed_at = ? WHERE id = ?";
    this.#database.run(sql, state, this.#database.owner(), epoch, service, Date.now(), id);
  }

  askToCancel(id: string): void {
    this.#database.run("UPDATE workflow_runs SET is_cancelled = 1 WHERE id = ?", id);
  }

  remove(id: string): void {
    this.#database.run("DELETE FROM workflow_runs WHERE id = ?", id);
    this.#database.run("DELETE FROM checkpoints WHERE run = ?", id);
    this.#database.run("DELETE FROM parked WHERE id = ?", id);
  }

  /** Removes runs unchanged since `before`, and failed runs beyond the newest thousand. Returns the number removed. */
  removeStale(before: number): number {
    const sql = `SELECT id, state, process FROM workflow_runs WHERE changed_at <= ? OR id IN (
                   SELECT id FROM workflow_runs WHERE state = 'failed' ORDER BY changed_at DESC LIMIT -1 OFFSET ?)`;
    const stale = () =>
      this.#database.all<RunRow>(sql, before, MOST_FAILED).filter((row) => !isUnderWay(this.#database, row));
    // Check without the write lock first, since there is usually nothing to remove.
    if (stale().length === 0) return 0;
    return this.#database.transaction(() => {
      const rows = stale();
      for (const { id } of rows) this.remove(id);
      return rows.length;
    });
  }

  checkpoint(run: string, scope: string, unit: string, name: string, value: string): void {
    this.#database.run(
      "INSERT INTO checkpoints VALUES (NULL, ?, ?, ?, ?, ?, ?)",
      run,
      scope,
      unit,
      name,
      Date.now(),
      this.#database.encryption.encrypt(value),
    );
  }

  /** In the order that they were written. */
  checkpoints(run: string, scope: string): Checkpoint[] {
    const sql = "SELECT seq, unit, name, at, value FROM checkpoints WHERE run = ? AND scope = ? ORDER BY seq";
    const { encryption } = this.#database;
    return this.#database
      .all<Checkpoint>(sql, run, scope)
      .map((row) => ({ ...row, value: encryption.decrypt(row.value) }));
  }

  scopes(run: string): string[] {
    const rows = this.#database.all<{ scope: string }>("SELECT DISTINCT scope FROM checkpoints WHERE run = ?", run);
    return rows.map(({ scope }) => scope);
  }

  /** Withdraws a confirmation whose call could not start, so that the run waits for a person again. */
  waitAgain(id: string, { scope, unit, name }: { scope: string; unit: string; name: string }): void {
    const sql = "DELETE FROM checkpoints WHERE run = ? AND scope = ? AND unit = ? AND name = ?";
    this.#database.run(sql, id, scope, unit, name);
    this.#database.run("UPDATE workflow_runs SET state = 'waiting' WHERE id = ?", id);
  }

  forget({ seq }: Pick<Checkpoint, "seq">): void {
    this.#database.run("DELETE FROM checkpoints WHERE seq = ?", seq);
  }
}
