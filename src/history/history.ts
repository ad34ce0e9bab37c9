import { messageOf, SkillcellError } from "../contract/errors.js";
import type { EffectRecord } from "../contract/record.js";
import type { Database } from "../storage/database.js";
import { LiveTable } from "../storage/live-table.js";
import { append, type HistoryEntry } from "./chain.js";
import { Expiry } from "./expiry.js";
import { settleInterrupted } from "./live.js";
import type { Retention } from "./prune.js";
import { Redactor } from "./redactor.js";

const BATCH = { ms: 100, entries: 512 };
const RETRY_MS = 1000;
/** Past this many records that could not be written, no call starts. */
const MAX_BACKLOG = 10_000;

const unwritten = new Set<History>();
process.on("exit", () => {
  for (const history of unwritten) history.flush();
});

/** Writes the records of one runtime. Those of calls with no outside effect wait up to 100 ms, and go in together. */
export class History {
  readonly redactor = new Redactor();
  /** Unknown until the configuration has been read, and nothing is removed until then. */
  retention: Retention | undefined;
  /** Told once each time that writing starts to fail. */
  onError = (message: string): void => process.emitWarning(message, "SkillcellWarning");
  /** Told of each batch, whether or not it could be written. */
  readonly listeners = new Set<(entries: HistoryEntry[]) => void>();
  readonly #database: Database;
  readonly #liveTable: LiveTable;
  readonly #expiry: Expiry;
  readonly #live = new Set<string>();
  #pending: HistoryEntry[] = [];
  #beside: (() => void)[] = [];
  #told = 0;
  #timer: NodeJS.Timeout | undefined;
  #fault: SkillcellError | undefined;

  constructor(database: Database) {
    this.#database = database;
    this.#liveTable = new LiveTable(database);
    this.#expiry = new Expiry(database);
  }

  /** Throws where a call's record would be lost. */
  checkRoom(): void {
    if (this.#fault && this.#pending.length >= MAX_BACKLOG) throw this.#fault;
  }

  add(entry: HistoryEntry): void {
    if (this.#pending.length >= MAX_BACKLOG) return;
    this.#pending.push(entry);
    if (this.#pending.length >= BATCH.entries && !this.#fault) this.flush();
    else if (!this.#timer) this.#flushIn(BATCH.ms);
  }

  /** Work on the database that lands together with the records so far, or not at all. */
  addToBatch(work: () => void): void {
    this.#beside.push(work);
    if (!this.#timer) this.#flushIn(BATCH.ms);
  }

  /** Brings up to date what readers see of a run under way. */
  refresh(entry: HistoryEntry): void {
    this.#liveTable.update(entry.id, JSON.stringify(entry));
  }

  /** For what must be on disk before it takes effect. It throws if it cannot be. */
  addNow(entry: HistoryEntry): void {
    this.flush();
    this.#database.transaction(() => append(this.#database, [entry]));
  }

  /** Writes the runs that are not yet marked as under way, and then the effect. It throws if it cannot. */
  writeAhead(runs: { id: string; entry(): HistoryEntry }[], effect?: EffectRecord): void {
    const fresh = runs.filter(({ id }) => !this.#live.has(id));
    if (fresh.length === 0 && !effect) return;
    try {
      this.#database.transaction(() => {
        for (const { id, entry } of fresh) this.#liveTable.add(id, JSON.stringify(entry()));
        if (effect && runs[0]) this.#liveTable.addEffect(runs[0].id, JSON.stringify(this.redactor.value(effect)));
      });
    } catch (error) {
      if (!(error instanceof SkillcellError)) throw error;
      throw new SkillcellError(
        error.code,
        `The call was stopped before an effect that could not be recorded. ${error.message}`,
        error,
      );
    }
    for (const { id } of fresh) this.#live.add(id);
  }

  /** Never throws. What could not be written is tried again. */
  flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const entries = this.#pending;
    if (entries.length === 0 && this.#beside.length === 0) return;
    for (const listener of this.listeners) listener(entries.slice(this.#told));
    this.#told = entries.length;
    try {
      this.#write(entries);
      [this.#pending, this.#beside, this.#told, this.#fault] = [[], [], 0, undefined];
      unwritten.delete(this);
      for (const { id } of this.#live.size > 0 ? entries : []) this.#live.delete(id);
      if (this.retention) this.#expiry.run(this.retention);
    } catch (error) {
      const hint = error instanceof SkillcellError ? error.hint : "";
      if (!this.#fault) this.onError(`Runs are not being recorded. ${messageOf(error)} ${hint}`.trim());
      this.#fault = new SkillcellError("unavailable", `Runs cannot be recorded. ${messageOf(error)}`, { hint });
      this.#flushIn(RETRY_MS);
    }
  }

  /** For a reader: all that this process knows is written, and the runs of dead processes are settled. */
  settled(): Database {
    this.flush();
    settleInterrupted(this.#database);
    return this.#database;
  }

  close(): void {
    this.flush();
    clearTimeout(this.#timer);
    unwritten.delete(this);
  }

  #flushIn(ms: number): void {
    unwritten.add(this);
    this.#timer = setTimeout(() => this.flush(), ms).unref();
  }

  #write(entries: HistoryEntry[]): void {
    this.#database.transaction(() => {
      append(this.#database, entries);
      for (const work of this.#beside) work();
      for (const { id } of this.#live.size > 0 ? entries : []) if (this.#live.has(id)) this.#liveTable.remove(id);
    });
  }
}
