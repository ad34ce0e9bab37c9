import { setImmediate } from "node:timers/promises";
import { Cancellation } from "../contract/cancellation.js";
import { limitExceeded } from "../contract/limits.js";
import type { Sender } from "../contract/messages.js";
import { callEnded, type EffectScope } from "./operation.js";

/** Requests that block the host's thread while they run. */
const BLOCKING = /^(?:fs|cache)\./;
/** Changes that a skill requested before it returned are staged, even if it did not await the reply. */
const CHANGING = /^(?:fs\.(?:writeFile|mkdir|remove)|cache\.set)$/;

/** `exec` is queued only until it starts, so that the program sees the writes that were requested before it. */
export function isQueued(operation: string): boolean {
  return BLOCKING.test(operation) || operation === "exec";
}

/**
 * Runs a call's blocking requests one at a time, in order. Between two requests the event loop runs, so that other
 * calls are served and deadlines are checked. The queue also waits for the skill to read earlier replies, so that they
 * do not pile up in the host's memory.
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

  /** Yields to the event loop between the steps of a long request, and throws if the call has ended. */
  async pause(): Promise<void> {
    await setImmediate();
    this.#scope.cancellation.throwIfCancelled();
    this.#over.throwIfCancelled();
  }

  /**
   * Call this when the skill has ended. Returns a promise if requests remain: reads are dropped, and changes are
   * staged.
   */
  finish(): Promise<void> | undefined {
    if (this.#open === 0) return undefined;
    this.#over.cancel(callEnded());
    return this.#last;
  }

  async #wait(before: Promise<void> | undefined, sender: Sender | undefined): Promise<void> {
    await before;
    // A request with no sender was made by the host itself, so the event loop has not run since the previous one.
    if (!sender) await setImmediate();
    const draining = this.#over.reason ? undefined : sender?.drained();
    if (draining) await Promise.allSettled([this.#over.race(draining)]);
  }
}
