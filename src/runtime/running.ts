import type { Cancellation } from "../contract/cancellation.js";
import { cancelledError, SkillcellError } from "../contract/errors.js";
import type { RunInfo } from "../contract/result.js";
import type { ExecutionMode } from "../effects/mode.js";
import type { Database } from "../storage/database.js";
import { LiveTable } from "../storage/live-table.js";
import type { CallTree } from "./call-tree.js";
import type { CallOptions } from "./options.js";
import type { Recording } from "./recording.js";

const POLL_MS = 250;
/** A call that lasts this long is put on disk, where other processes can see it and ask to cancel it. */
const LONG_MS = 500;

/** What others may use of a call while it runs. */
export interface RunningCall {
  readonly run: RunInfo;
  readonly options: Pick<CallOptions, "relayed">;
  readonly parent: RunningCall | undefined;
  readonly cancellation: Cancellation;
  readonly mode: ExecutionMode;
  readonly recording: Recording;
  readonly tree: CallTree;
  readonly nested: NestedCalls;
  readonly hasStarted: boolean;
}

/** The calls that one call has made, and what they add to its own outcome. */
export class NestedCalls {
  #running: Map<RunningCall, Promise<unknown>> | undefined;
  #cost = 0;
  #hasActed = false;
  #preventsCaching = false;

  /** The calls that are under way, each with the promise of its end. */
  get running(): Map<RunningCall, Promise<unknown>> {
    this.#running ??= new Map();
    return this.#running;
  }

  /** What the calls have cost, where no caller was charged for them on this host. */
  get cost(): number {
    return this.#cost;
  }

  /** Whether one of the calls has had an effect outside its sandbox. */
  get hasActed(): boolean {
    return this.#hasActed;
  }

  /** Whether one of the calls failed, needed a confirmation, or used files or variables. A cached result cannot track that. */
  get preventsCaching(): boolean {
    return this.#preventsCaching;
  }

  addCost(cost: number): void {
    this.#cost += cost;
  }

  noteActed(): void {
    this.#hasActed = true;
  }

  preventCaching(): void {
    this.#preventsCaching = true;
  }

  /** Cancels the calls that are still under way. It returns a promise only if there are any. */
  cancelAll(): Promise<unknown> | undefined {
    if (!this.#running?.size) return undefined;
    for (const { cancellation } of this.#running.keys())
      cancellation.cancel(new SkillcellError("cancelled", "The calling skill has ended."));
    return Promise.all(this.#running.values());
  }
}

function* withDescendants(call: RunningCall): Generator<RunningCall> {
  yield call;
  for (const nested of call.nested.running.keys()) yield* withDescendants(nested);
}

/** A host's outermost calls while they run, each with the promise of its end. */
export class RunningCalls extends Map<RunningCall, Promise<unknown>> {
  readonly #live: LiveTable;
  #timer: NodeJS.Timeout | undefined;

  constructor(database: Database) {
    super();
    this.#live = new LiveTable(database);
  }

  override set(call: RunningCall, end: Promise<unknown>): this {
    this.#timer ??= setInterval(() => this.#poll(), POLL_MS).unref();
    return super.set(call, end);
  }

  /** Finds a call at any depth. */
  find(id: string): RunningCall | undefined {
    return [...this.keys()]
      .flatMap((call) => [...withDescendants(call)])
      .find(({ run, recording }) => run.id === id && !recording.isElsewhere);
  }

  /** Puts long calls on disk, and ends those that another process has asked to cancel. */
  #poll(): void {
    if (this.size === 0) {
      clearInterval(this.#timer);
      this.#timer = undefined;
      return;
    }
    try {
      for (const { recording, hasStarted, mode, options } of this.keys()) {
        const isShown = hasStarted && !mode.simulation && !options.relayed?.isRoutine;
        if (isShown && recording.trail.elapsedMs > LONG_MS) recording.writeAhead();
      }
      for (const id of this.#live.cancelledIds()) this.find(id)?.cancellation.cancel(cancelledError());
    } catch (error) {
      // History reports an unusable database when the call's record is due.
      if (!(error instanceof SkillcellError)) throw error;
    }
  }
}
