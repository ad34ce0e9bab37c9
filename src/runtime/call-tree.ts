import type { LogEntry, Progress, Refusal, RunInfo } from "../contract/result.js";
import type { DurableRun } from "../durable/durable-run.js";
import type { AwaitedConfirmation } from "../storage/parked-table.js";
import type { Outputs } from "../transfer/outputs.js";

export type FeedEvent = { type: "log"; data: LogEntry } | { type: "progress"; data: Progress };

const MAX_LOGS = 200;
const MAX_REFUSALS = 20;

/** The logs and progress of a tree of calls, for listeners that join while it runs. */
export class Feed {
  readonly #logs: FeedEvent[] = [];
  readonly #followers = new Set<(event: FeedEvent) => void>();
  #progress: FeedEvent | undefined;

  add(event: FeedEvent): void {
    if (event.type === "progress") this.#progress = event;
    else if (this.#logs.push(event) > MAX_LOGS) this.#logs.shift();
    for (const follower of this.#followers) follower(event);
  }

  /** Sends the latest logs and progress first, and then each new event. Returns the function that stops following. */
  follow(follower: (event: FeedEvent) => void): () => void {
    for (const event of [...this.#logs, ...(this.#progress ? [this.#progress] : [])]) follower(event);
    this.#followers.add(follower);
    return () => this.#followers.delete(follower);
  }
}

/** What an outermost call and all the calls under it share. */
export class CallTree {
  /** The keys of the confirmations that have been used so far, at any depth. */
  readonly confirmed: string[] = [];
  /** The folder of the files that came with the outermost call. */
  uploads: string | undefined;
  /** The outermost call's input, once the paths of those files are in it. */
  inputWithFiles: unknown;
  /** The copies of the files that the calls have written. */
  outputs: Outputs | undefined;
  /** How many files workers have left out of their results. */
  filesLeftOut = 0;
  #feed: Feed | undefined;
  #durable: DurableRun | undefined;
  #awaited: AwaitedConfirmation | undefined;
  #refused: RunInfo["refused"];

  constructor(resumed: DurableRun | undefined, uploads: string | undefined) {
    this.uploads = uploads;
    this.#durable = resumed;
  }

  get feed(): Feed {
    this.#feed ??= new Feed();
    return this.#feed;
  }

  /** The checkpointed run, where the outermost call is a workflow. */
  get durable(): DurableRun | undefined {
    return this.#durable;
  }

  /** The first confirmation that nobody was there to give. */
  get awaited(): AwaitedConfirmation | undefined {
    return this.#awaited;
  }

  /** What the calls were refused, such as a connection. */
  get refused(): RunInfo["refused"] {
    return this.#refused;
  }

  makeDurable(run: DurableRun): void {
    this.#durable = run;
  }

  waitFor(awaited: AwaitedConfirmation): void {
    this.#awaited ??= awaited;
  }

  addRefusal(skill: string, refusal: Refusal): void {
    this.#refused ??= [];
    if (this.#refused.length < MAX_REFUSALS) this.#refused.push({ skill, ...refusal });
  }
}
