import { SkillcellError } from "../contract/errors.js";
import type { Database } from "./database.js";

const FORMAT_VERSION = 1;

export interface ScheduleRow {
  name: string;
  version: number;
  plan: string;
  /** Every time up to this one has been fired or skipped. */
  through: number;
  /** The process that is running the schedule's latest run, until that ends. */
  process: string | null;
  /** The id of the schedule's latest run. */
  last: string | null;
}

export function checkFormat({ name, version }: ScheduleRow): void {
  if (version <= FORMAT_VERSION) return;
  throw new SkillcellError("incompatible", `A newer Skillcell wrote the schedule \`${name}\`.`, {
    hint: "Upgrade Skillcell.",
  });
}

/** The schedules of one workspace. */
export class ScheduleTable {
  readonly #database: Database;
  readonly #workspace: string;

  constructor(database: Database, workspace: string) {
    this.#database = database;
    this.#workspace = workspace;
  }

  all(): ScheduleRow[] {
    const { encryption } = this.#database;
    return this.#database
      .all<ScheduleRow>("SELECT * FROM schedules WHERE workspace = ? ORDER BY name", this.#workspace)
      .map((row) => ({ ...row, plan: encryption.decrypt(row.plan) }));
  }

  /** Returns false if the name is taken. */
  add(name: string, plan: string, now: number): boolean {
    const sql = "INSERT OR IGNORE INTO schedules VALUES (?, ?, ?, ?, ?, NULL, NULL)";
    const stored = this.#database.encryption.encrypt(plan);
    return this.#database.run(sql, this.#workspace, name, FORMAT_VERSION, stored, now) > 0;
  }

  remove(name: string): boolean {
    return this.#database.run("DELETE FROM schedules WHERE workspace = ? AND name = ?", this.#workspace, name) > 0;
  }

  /** Moves `through`. Returns false if another process did so after the row was read. */
  advance({ name, through: before }: ScheduleRow, through: number): boolean {
    const sql = "UPDATE schedules SET through = ? WHERE workspace = ? AND name = ? AND through = ?";
    return this.#database.run(sql, through, this.#workspace, name, before) > 0;
  }

  noteBegun(name: string, process: string, run: string): void {
    const sql = "UPDATE schedules SET process = ?, last = ? WHERE workspace = ? AND name = ?";
    this.#database.run(sql, process, run, this.#workspace, name);
  }

  noteEnded(run: string): void {
    this.#database.run("UPDATE schedules SET process = NULL WHERE workspace = ? AND last = ?", this.#workspace, run);
  }
}
