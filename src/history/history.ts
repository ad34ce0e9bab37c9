import { messageOf, SkillcellError } from "../contract/errors.js";
import type { EffectRecord } from "../contract/record.js";
import type { Database } from "../storage/database.js";
import { LiveTable } from "../storage/live-table.js";
import { append, type HistoryEntry } from "./chain.js";
import { Expiry } from "./expiry.js";
import { storeFingerprints } from "./fingerprints.js";
import { settleInterrupted } from "./live.js";
import { DEFAULT_RETENTION, type Retention } from "./prune.js";
import { Redactor } from "./redactor.js";

/*
 * This folder records runs and reads them back. While a call runs, `Trail` collects its effects and logs, and
 * `JournalWriter` collects what a replay needs. `Privacy` removes secrets from both. `History` then appends the record
 * to the hash chain in `chain.ts`, and passes it to `telemetry/`.
 *
 * `queries.ts`, `stats.ts`, `profile.ts` and `audit.ts` read records, and `expiry.ts` and `prune.ts` remove old ones.
 * `summaries.ts` keeps the sums that statistics read.
 */

const BATCH = { ms: 100, entries: 512 };
const RETRY_MS = 1000;
const DAY_MS = 86400e3;
/** Once this many records are waiting because writes fail, no new call starts. */
const MAX_BACKLOG = 10_000;

const unwritten = new Set<History>();
process.on("exit", () => {
  for (const history of unwritten) history.flush();
});

/** Writes the records of one runtime. The records of calls with no outside effect wait up to 100 ms, and go in as one batch. */
export class History {
  readonly redactor = new Redactor();
  /** Unset until the configuration has been read. Nothing is pruned before then. */
  retention: Retention | undefined;
  /** Called once each time that writes start to fail. */
  onError = (message: string): void => process.emitWarning(message, "SkillcellWarning");
  /** Called with each batch, whether or not it can be written. */
  readonly listeners = new Set<(entries: HistoryEntry[]) => void>();
  readonly #database: Database;
  readonly #liveTable: LiveTable;
  readonly #expiry: Expiry;
  readonly #live = new Set<string>();
  #pending: HistoryEntry[] = [];
  #batchWork: (() => void)[] = [];
  #notified = 0;
  /** How many granted values have their fingerprints stored, and when those must be renewed. */
  #fingerprinted = { count: 0, until: 0 };
  #timer: NodeJS.Timeout | undefined;
  #writeError: SkillcellError | undefined;

  constructor(database: Database) {
    this.#database = database;
    this.#liveTable = new LiveTable(database);
    this.#expiry = new Expiry(database);
    database.onWarning = (message) => this.onError(message);
  }

  /** Throws if the backlog is full, since a new call's record would be lost. */
  checkRoom(): void {
    if (this.#writeError && this.#pending.length >= MAX_BACKLOG) throw this.#writeError;
  }

  add(entry: HistoryEntry): void {
    if (this.#pending.length >= MAX_BACKLOG) return;
    this.#pending.push(entry);
    this.#fingerprintValues(entry);
    if (this.#pending.length >= BATCH.entries && !this.#writeError) this.flush();
    else if (!this.#timer) this.#flushIn(BATCH.ms);
  }

  /** Adds database work to the next batch's transaction, so that the work and the records are stored together or not at all. */
  addToBatch(work: () => void): void {
    this.#batchWork.push(work);
    if (!this.#timer) this.#flushIn(BATCH.ms);
  }

  /** Updates what other processes see of a run in progress. */
  refresh(entry: HistoryEntry): void {
    this.#liveTable.update(entry.id, JSON.stringify(entry));
  }

  /** Writes a record at once, for an event that must be on disk before it takes effect. Throws if the write fails. */
  addNow(entry: HistoryEntry): void {
    this.flush();
    this.#database.transaction(() => append(this.#database, [entry]));
  }

  /** Adds the runs to the live table unless they are there, and then an effect of the first. Throws if the write fails. */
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

  /** Forgets a run that was written ahead and then did nothing. Returns false if it stays, and so needs its record. */
  withdraw(id: string): boolean {
    if (!this.#live.has(id)) return true;
    try {
      this.#database.transaction(() => this.#liveTable.remove(id));
    } catch (error) {
      if (!(error instanceof SkillcellError)) throw error;
      return false;
    }
    return this.#live.delete(id);
  }

  /** Writes the pending batch. This never throws: a failed write is retried later. */
  flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const entries = this.#pending;
    if (entries.length === 0 && this.#batchWork.length === 0) return;
    for (const listener of this.listeners) listener(entries.slice(this.#notified));
    this.#notified = entries.length;
    try {
      this.#write(entries);
      [this.#pending, this.#batchWork, this.#notified, this.#writeError] = [[], [], 0, undefined];
      unwritten.delete(this);
      for (const { id } of this.#live.size > 0 ? entries : []) this.#live.delete(id);
      if (this.retention) this.#expiry.run(this.retention);
    } catch (error) {
      const hint = error instanceof SkillcellError ? error.hint : "";
      if (!this.#writeError) this.onError(`Runs are not being recorded. ${messageOf(error)} ${hint}`.trim());
      this.#writeError = new SkillcellError("unavailable", `Runs cannot be recorded. ${messageOf(error)}`, { hint });
      this.#flushIn(RETRY_MS);
    }
  }

  /** Returns the database for reading, after writing pending records and marking the runs of dead processes as interrupted. */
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

  /** Stores the fingerprints of new values with the first record that has changes, and again each day, since they expire. */
  #fingerprintValues({ body, startedAt }: HistoryEntry): void {
    const { granted } = this.redactor;
    const { count, until } = startedAt < this.#fingerprinted.until ? this.#fingerprinted : { count: 0, until: 0 };
    if (count === granted.length || !/"(?:changes|held)":\[/.test(body)) return;
    this.#fingerprinted = { count: granted.length, until: until || startedAt + DAY_MS };
    const ttlMs = (this.retention?.keep ?? DEFAULT_RETENTION.keep) + DAY_MS;
    for (const [variable, value] of granted.slice(count))
      this.#batchWork.push(() => storeFingerprints(this.#database, variable, value, ttlMs));
  }

  #flushIn(ms: number): void {
    unwritten.add(this);
    this.#timer = setTimeout(() => this.flush(), ms).unref();
  }

  #write(entries: HistoryEntry[]): void {
    this.#database.transaction(() => {
      append(this.#database, entries);
      for (const work of this.#batchWork) work();
      for (const { id } of this.#live.size > 0 ? entries : []) if (this.#live.has(id)) this.#liveTable.remove(id);
    });
  }
}
