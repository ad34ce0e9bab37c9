import type { Status } from "../contract/record.js";
import type { Database } from "./database.js";

/** The records whose `seq` is from `first` to `last`. */
export interface Block {
  first: number;
  last: number;
}

/** What statistics need of one run. Each flag is 1, or else 0 or `null`. */
export type RunRow = [
  seq: number,
  skill: string,
  version: string,
  caller: string,
  context: string,
  door: string,
  status: Status,
  code: string | null,
  startedAt: number,
  durationUs: number,
  costMicros: number,
  isNested: number,
  /** A run that was resumed or confirmed has a record for each try. */
  hasLaterTry: number,
  details: [isDryRun: number | null, isPart: number | null, hasNestedError: number] | null,
];

/** Reading the rows as one JSON text is several times faster than reading each row. Most bodies need no parsing. */
const RUN_ROWS = `SELECT json_group_array(json_array(
    seq, skill, version, caller, context, door, status, code, started_at, duration_us, cost_micros, parent IS NOT NULL,
    CASE WHEN status = 'ok' THEN 0 ELSE EXISTS (
      SELECT 1 FROM history AS later WHERE later.id = history.id AND later.seq > history.seq AND later.kind = 'run') END,
    CASE WHEN (status != 'ok' OR instr(body, '"dryRun":') OR instr(body, '"part":')) AND json_valid(body)
      THEN json_array(body ->> 'dryRun', body ->> 'part', body ->> '$.error.details.skill' IS NOT NULL) END
  )) AS json FROM history WHERE seq BETWEEN ? AND ? AND kind = 'run' AND door NOT IN ('test', 'replay')`;

/**
 * Summaries of blocks of the history, as JSON, with one row for each skill. A summary only saves work: where it is
 * missing, a reader uses the records. A block that has been summarized always has a row for the skill `''`.
 */
export class SummaryTable {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** With a `skill`, this may still return other skills whose names start with it. */
  runs({ first, last }: Block, skill = ""): RunRow[] {
    const sql = `${RUN_ROWS} AND instr(skill, ?) = 1`;
    return JSON.parse(this.#database.get<{ json: string }>(sql, first, last, skill)?.json ?? "[]");
  }

  has({ first, last }: Block): boolean {
    const sql = "SELECT 1 FROM run_summaries WHERE last = ? AND first = ? AND skill = ''";
    return this.#database.get(sql, last, first) !== undefined;
  }

  /** Returns no rows if the block has no summary. */
  read({ first, last }: Block, skill?: string): string[] {
    const sql = "SELECT json FROM run_summaries WHERE last = ? AND first = ?";
    const rows =
      skill === undefined
        ? this.#database.all<{ json: string }>(sql, last, first)
        : this.#database.all<{ json: string }>(`${sql} AND skill IN ('', ?)`, last, first, skill);
    return rows.map(({ json }) => json);
  }

  /** This number grows whenever summaries become outdated. */
  epoch(): number {
    return this.#database.get<{ epoch: number }>("SELECT epoch FROM run_summaries_epoch")?.epoch ?? 0;
  }

  /** A summary is worked out without the write lock, so it is stored only if the `epoch` from before that still holds. */
  store({ first, last }: Block, bySkill: Map<string, string>, epoch: number): void {
    this.#database.transaction(() => {
      if (this.epoch() !== epoch) return;
      for (const [skill, json] of new Map([["", "[]"], ...bySkill]))
        this.#database.run("INSERT OR REPLACE INTO run_summaries VALUES (?, ?, ?, ?)", last, first, skill, json);
    });
  }

  /** Call this before a run gets another record, since its last one then stops counting. */
  forgetRun(id: string): void {
    const sql = "SELECT max(seq) AS seq FROM history WHERE id = ?";
    const seq = this.#database.get<{ seq: number | null }>(sql, id)?.seq;
    if (seq) this.forget({ first: seq, last: seq });
  }

  /** Removes every summary that covers one of these records. */
  forget({ first, last }: Block): void {
    this.#database.run("DELETE FROM run_summaries WHERE last >= ? AND first <= ?", first, last);
    this.#database.run("UPDATE run_summaries_epoch SET epoch = epoch + 1");
  }
}
