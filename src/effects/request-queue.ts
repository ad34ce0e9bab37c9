import { setImmediate } from "node:timers/promises";
import { Cancellation } from "../contract/cancellation.js";
import { limitExceeded } from "../contract/limits.js";
import type { Sender } from "../contract/messages.js";
import { callEnded, type EffectScope } from "./operation.js";

/** Requests that keep the host's thread while they work. */
const BLOCKING = /^(?:fs|cache)\./;
/** What a skill asked to change before it returned is staged, whether or not it waited for the answer. */
const CHANGING = /^(?:fs\.(?:writeFile|mkdir|remove)|cache\.set)$/;

/** A program takes a turn only to start, so that it sees the writes that were asked for before it. */
export function isQueued(operation: string): boolean {
  return BLOCKING.test(operation) || operation === "exec";
}

/**
 * Runs a call's blocking requests one at a time, in order. Between two of them the event loop turns, so that other calls
 * are served and the deadline is looked at, and the skill takes the answers so far, so that they do not pile up here.
 */
export class RequestQueue {
  readonly #scope: EffectScope;
  readonly #over = new Cancellation();
  #last: Promise<void> | undefined;
  #open = 0;
  #waitingBytes = 0;

  constructor(scope: EffectScope) {
    this.#scope = scope;
  }

  take(operation: string, work: () => Promise<unknown>, sender?: Sender): Promise<unknown> {
    const { limits, cancellation } = this.#scope;
    const bytes = this.#open++ > 0 ? (sender?.bytes ?? 0) : 0;
    this.#waitingBytes += bytes;
    if (this.#waitingBytes > limits.memory) cancellation.cancel(limitExceeded("memory", limits));
    const ready = this.#wait(this.#last, sender);
    const answer = ready.then(() => {
      this.#waitingBytes -= bytes;
      if (!CHANGING.test(operation)) this.#over.throwIfCancelled();
      return work();
    });
    const pass = () => (--this.#open > 0 ? setImmediate() : undefined);
    this.#last = (BLOCKING.test(operation) ? answer : ready).then(pass, pass);
    return answer;
  }

  /** For a long request, between its own steps. */
  async pause(): Promise<void> {
    await setImmediate();
    this.#scope.cancellation.throwIfCancelled();
    this.#over.throwIfCancelled();
  }

  /** The skill has ended. Gives a promise while requests are left: reads are dropped, and changes are staged. */
  finish(): Promise<void> | undefined {
    if (this.#open === 0) return undefined;
    this.#over.cancel(callEnded());
    return this.#last;
  }

  async #wait(before: Promise<void> | undefined, sender: Sender | undefined): Promise<void> {
    await before;
    // A request that the host repeats for itself has not come through the event loop.
    if (!sender) await setImmediate();
    const draining = this.#over.reason ? undefined : sender?.drained();
    if (draining) await Promise.allSettled([this.#over.race(draining)]);
  }
}
