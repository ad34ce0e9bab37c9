import { condition, workflowInfo } from "@temporalio/workflow";
import { MB } from "../../../contract/units.js";

/** The answer to one request, by the request's number. */
export type RecordedAnswer = [request: number, at: number, value: unknown];

/** The most activities in flight. With payloads of at most 16 KB, this many fit in one of Temporal's messages. */
const MOST_AT_ONCE = 200;
/**
 * A run moves to a new history once Temporal suggests it and no activity is out. When the old one has grown to this size, or to
 * this many times its length at the suggestion, no more work starts in it.
 */
const OVERDUE = { times: 3, bytes: 10 * MB };

interface Job {
  request: number;
  isActivity: boolean;
  begin(): Promise<unknown>;
}

/** Resolves when no other workflow code can run, since only then does Temporal check a condition again. */
function settled(): Promise<void> {
  let checks = 0;
  return condition(() => checks++ > 0);
}

/**
 * Sits between the interpreter and Temporal, and gives the interpreter one answer at a time. The same answers in the
 * same order bring the interpreter to the same state. That is how a long run continues in a new history
 * (continue-as-new).
 */
export class AnswerJournal {
  readonly entries: RecordedAnswer[];
  /** The time of the last answer that the interpreter was given. */
  clock: number;
  #given = 0;
  #requests = 0;
  #activities = 0;
  #suggestedAt = Number.POSITIVE_INFINITY;
  readonly #waiting = new Map<number, (value: unknown) => void>();
  readonly #unbegun = new Map<number, Job>();
  #ended: { error?: unknown } | undefined;

  constructor(entries: RecordedAnswer[], startedAt: number) {
    this.entries = entries;
    this.clock = startedAt;
  }

  get nextRequest(): number {
    return this.#requests;
  }

  get isIdle(): boolean {
    return this.#activities === 0 && this.#unbegun.size === 0 && this.#given === this.entries.length;
  }

  /**
   * `begin` is called only if no answer is recorded. A wait, unlike an activity, may be begun again in a new history.
   */
  ask<Value>(kind: "activity" | "wait", begin: () => Promise<Value>): Promise<Value> {
    const request = this.#requests++;
    this.#unbegun.set(request, { request, isActivity: kind === "activity", begin });
    return new Promise((give) => this.#waiting.set(request, give as (value: unknown) => void));
  }

  /** Answers requests. Returns true when `main` has ended, or false when the run must continue in a new history. */
  async drive(main: Promise<unknown>): Promise<boolean> {
    main.then(() => {
      this.#ended = {};
    }, this.#fail);
    for (;;) {
      await settled();
      if (this.#ended && "error" in this.#ended) throw this.#ended.error;
      if (this.#ended) return true;
      const entry = this.entries[this.#given];
      if (entry) {
        this.#give(entry);
        continue;
      }
      const { continueAsNewSuggested, historyLength, historySize } = workflowInfo();
      if (continueAsNewSuggested) this.#suggestedAt = Math.min(this.#suggestedAt, historyLength);
      const isOverdue = historyLength > OVERDUE.times * this.#suggestedAt || historySize > OVERDUE.bytes;
      if ((continueAsNewSuggested || isOverdue) && this.#activities === 0) return false;
      for (const job of this.#unbegun.values())
        if (!job.isActivity || (!isOverdue && this.#activities < MOST_AT_ONCE)) this.#begin(job);
      await condition(() => this.#given < this.entries.length || this.#ended !== undefined);
    }
  }

  readonly #fail = (error: unknown): void => {
    this.#ended = { error };
  };

  #give([request, at, value]: RecordedAnswer): void {
    const give = this.#waiting.get(request);
    if (!give) throw new Error(`The run has an answer to request ${request}, which this worker did not make.`);
    this.#waiting.delete(request);
    this.#unbegun.delete(request);
    this.#given++;
    this.clock = at;
    give(value);
  }

  #begin({ request, isActivity, begin }: Job): void {
    this.#unbegun.delete(request);
    if (isActivity) this.#activities++;
    begin().then((value) => {
      if (isActivity) this.#activities--;
      this.entries.push([request, Date.now(), value]);
    }, this.#fail);
  }
}
