import { setImmediate as settled } from "node:timers/promises";
import type { Failure } from "../contract/errors.js";
import type { Outcome } from "../contract/workflow.js";
import type { Checkpoint } from "../storage/workflow-table.js";
import type { DurableRun } from "./durable-run.js";

/* A checkpoint's name is one of these, or else names an attempt, as `role#input#number`, or a yes, as `role#input#yes …`. */
const ENDING = "ending";
const FAILED = "failed";
const UNDONE = "undone";

type Entry = Omit<Checkpoint, "value"> & { value: unknown };

const keyOf = (unit: string, name: string): string => `${unit}\n${name}`;
const isUndo = ({ name }: Entry): boolean => name.startsWith("undo#");

/** The checkpoints of one workflow within a run. It gives the old ones again in their order, and takes new ones. */
export class Checkpoints {
  /** While it plays, the time of the last checkpoint given. */
  clock: number | undefined;
  readonly #run: DurableRun;
  readonly #scope: string;
  readonly #turn: string;
  readonly #entries = new Map<string, Entry>();
  readonly #undoings = new Map<string, number>();
  /** Those whose turn has not come, with whoever waits for it. */
  readonly #ahead = new Map<Entry, (() => void) | undefined>();

  constructor(run: DurableRun, scope: string, turn: string) {
    this.#run = run;
    this.#scope = scope;
    this.#turn = turn;
    let entries = run.read(scope);
    const failed = entries.find(({ name }) => name === FAILED)?.value as
      | { turn: string; unfinished: string[] }
      | undefined;
    if (failed && failed.turn !== turn) entries = this.#reopen(entries, failed.unfinished);
    for (const entry of entries) {
      const { unit, name } = entry;
      this.#entries.set(keyOf(unit, name), entry);
      if (name === UNDONE) this.#undoings.set(unit, this.timesUndone(unit) + 1);
      if (name === ENDING || /#\d+$/.test(name)) this.#ahead.set(entry, undefined);
    }
    if (this.#ahead.size > 0) this.clock = run.start.startedAt;
  }

  timesUndone(unit: string): number {
    return this.#undoings.get(unit) ?? 0;
  }

  /** When an old checkpoint was written, if there is one. */
  timeOf(unit: string, name: string): number | undefined {
    return this.#entries.size > 0 ? this.#entries.get(keyOf(unit, name))?.at : undefined;
  }

  /** An old outcome, once its turn has come. */
  recall(unit: string, name: string): Promise<Outcome> | undefined {
    const entry = this.#entries.size > 0 ? this.#entries.get(keyOf(unit, name)) : undefined;
    if (!entry) return undefined;
    return new Promise((resolve) => {
      const give = () => resolve(entry.value as Outcome);
      if (this.#ahead.has(entry)) this.#ahead.set(entry, give);
      else give();
    });
  }

  /** The interpreter does no I/O, so by each turn of the event loop it has asked for all that follows from the last answer. */
  async play(end: (failure: Failure) => void): Promise<void> {
    for (const entry of this.#ahead.keys()) {
      await settled();
      this.clock = entry.at;
      if (entry.name === ENDING) end(entry.value as Failure);
      this.#ahead.get(entry)?.();
      this.#ahead.delete(entry);
    }
    await settled();
    this.clock = undefined;
  }

  note(unit: string, name: string, value: unknown): void {
    this.#run.write(this.#scope, unit, name, value);
  }

  noteEnding(failure: Failure): void {
    this.note("", ENDING, failure);
  }

  noteFailed(unfinished: string[]): void {
    if (this.timeOf("", FAILED) === undefined) this.note("", FAILED, { turn: this.#turn, unfinished });
  }

  /** For another try after a failure: only the work that was done, and still stands, is kept. */
  #reopen(entries: Entry[], unfinished: string[]): Entry[] {
    const undone = new Set(
      entries.filter((each) => isUndo(each) && "output" in Object(each.value)).map(({ unit }) => unit),
    );
    const open = new Set(["", ...unfinished, ...undone]);
    this.#run.transaction(() => {
      for (const entry of entries) {
        if (entry.name !== UNDONE && (open.has(entry.unit) || isUndo(entry))) this.#run.table.forget(entry);
      }
      for (const unit of undone) this.note(unit, UNDONE, null);
    });
    return this.#run.read(this.#scope);
  }
}
