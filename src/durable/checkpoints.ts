import { setImmediate as nextTick } from "node:timers/promises";
import type { Failure } from "../contract/errors.js";
import type { Outcome } from "../contract/workflow.js";
import type { Checkpoint } from "../storage/workflow-table.js";
import type { Attempt } from "../workflow/engine.js";
import { type Remembered, StepMemory } from "../workflow/step-memory.js";
import type { DurableRun } from "./durable-run.js";

/*
 * A checkpoint's name is one of the three below. Or else it names an attempt, as `role#input#number`, or a confirmation, as
 * `role#input#yes …`. `input` is a hash, and is empty where no undo could change the input.
 */
const ENDING = "ending";
const FAILED = "failed";
const UNDONE = "undone";

type Stored = Omit<Checkpoint, "value"> & { value: unknown };

/** An attempt, with the hash of its input in place of the input. */
export type AttemptKey = Pick<Attempt, "unit" | "role" | "attempt"> & { input: string };

/**
 * The stored checkpoints of one workflow within a run. They are loaded into a `StepMemory`, and played back to the
 * interpreter in the order in which they were written.
 */
export class Checkpoints {
  /** During playback, the time of the last checkpoint that was played. */
  clock: number | undefined;
  readonly #run: DurableRun;
  readonly #scope: string;
  readonly #attemptId: string;
  #memory = new StepMemory();
  /** The checkpoint behind each item in the memory. */
  readonly #sources = new Map<Remembered, Stored>();
  /** The checkpoints that are still to be played, each with the request that waits for it. */
  readonly #ahead = new Map<Stored, (() => void) | undefined>();
  #hasFailed = false;

  constructor(run: DurableRun, scope: string, attemptId: string) {
    this.#run = run;
    this.#scope = scope;
    this.#attemptId = attemptId;
    const stored = this.#load();
    // The stored key `turn` holds the id of the attempt that failed.
    const failed = stored.find(({ name }) => name === FAILED)?.value as
      | { turn: string; unfinished: string[] }
      | undefined;
    if (failed && failed.turn !== attemptId) this.#reopen(stored, failed.unfinished);
    if (this.#ahead.size > 0) this.clock = run.start.startedAt;
  }

  timesUndone(unit: string): number {
    return this.#memory.units.get(unit)?.timesUndone ?? 0;
  }

  isConfirmed(unit: string, name: string): boolean {
    return this.#memory.units.get(unit)?.yeses.some(({ key }) => key === name) === true;
  }

  /** When an earlier attempt ended, if it did. */
  timeOf(attempt: AttemptKey): number | undefined {
    return this.#find(attempt)?.at;
  }

  /** An earlier outcome, once playback has come to it. */
  recall(attempt: AttemptKey): Promise<Outcome> | undefined {
    const checkpoint = this.#find(attempt);
    if (!checkpoint) return undefined;
    return new Promise((resolve) => {
      const give = () => resolve(checkpoint.value as Outcome);
      if (this.#ahead.has(checkpoint)) this.#ahead.set(checkpoint, give);
      else give();
    });
  }

  /** The interpreter does no I/O, so by each tick of the event loop it has requested all that follows from the last answer. */
  async play(end: (failure: Failure) => void): Promise<void> {
    for (const checkpoint of this.#ahead.keys()) {
      await nextTick();
      this.clock = checkpoint.at;
      if (checkpoint.name === ENDING) end(checkpoint.value as Failure);
      this.#ahead.get(checkpoint)?.();
      this.#ahead.delete(checkpoint);
    }
    await nextTick();
    this.clock = undefined;
  }

  noteOutcome({ unit, role, input, attempt }: AttemptKey, outcome: Outcome): void {
    this.#write(unit, `${role}#${input}#${attempt}`, outcome);
  }

  noteConfirmed(unit: string, name: string): void {
    this.#write(unit, name, true);
  }

  noteEnding(failure: Failure): void {
    this.#write("", ENDING, failure);
  }

  noteFailed(unfinished: string[]): void {
    if (!this.#hasFailed) this.#write("", FAILED, { turn: this.#attemptId, unfinished });
  }

  #write(unit: string, name: string, value: unknown): void {
    this.#run.write(this.#scope, unit, name, value);
  }

  #find(attempt: AttemptKey): Stored | undefined {
    const remembered = this.#memory.recall(attempt);
    return remembered && this.#sources.get(remembered);
  }

  #load(): Stored[] {
    const stored = this.#run.read(this.#scope);
    this.#memory = new StepMemory();
    this.#sources.clear();
    this.#ahead.clear();
    this.#hasFailed = stored.some(({ name }) => name === FAILED);
    for (const checkpoint of stored) {
      const { unit, name, value } = checkpoint;
      const [role, input, last] = name.split("#") as [Attempt["role"], string?, string?];
      const isOutcome = /^\d+$/.test(last ?? "");
      if (name === UNDONE) this.#memory.of(unit).timesUndone++;
      if (name === ENDING || isOutcome) this.#ahead.set(checkpoint, undefined);
      if (last === undefined) continue;
      const { outcomes, yeses } = this.#memory.of(unit);
      if (isOutcome) outcomes.push({ role, input, attempt: Number(last), outcome: value as Outcome });
      else yeses.push({ role, key: name });
      this.#sources.set((isOutcome ? outcomes : yeses).at(-1) as Remembered, checkpoint);
    }
    return stored;
  }

  /** Deletes the checkpoints that another try after a failure must not see. */
  #reopen(stored: Stored[], unfinished: string[]): void {
    const { forgotten, undone } = this.#memory.reopen(unfinished);
    const ends = stored.filter(({ name }) => name === ENDING || name === FAILED);
    this.#run.transaction(() => {
      for (const checkpoint of [...ends, ...forgotten.flatMap((each) => this.#sources.get(each) ?? [])])
        this.#run.table.forget(checkpoint);
      for (const unit of undone) this.#write(unit, UNDONE, null);
    });
    this.#load();
  }
}
