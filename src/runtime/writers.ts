import type { Cancellation } from "../contract/cancellation.js";

interface Writer {
  readonly options: { caller?: string };
}

/** What is known of the time in which one call ran. */
interface Window {
  /** Set for `writes: direct`, whose programs do not wait in `changes/writer-queue.ts`. */
  isUnqueued: boolean;
  /** Whether a call of another caller ran beside it, and one of the two was unqueued. */
  isContested: boolean;
}

/** The calls of one host that are running with a permission to write. */
export class Writers {
  readonly #running = new Map<Writer, Window>();
  readonly #lastByKey = new Map<string, Promise<void>>();

  enter(call: Writer, isUnqueued: boolean): void {
    const own: Window = { isUnqueued, isContested: false };
    for (const [{ options }, other] of this.#running) {
      if ((options.caller ?? "") === (call.options.caller ?? "")) continue;
      if (isUnqueued || other.isUnqueued) [own.isContested, other.isContested] = [true, true];
    }
    this.#running.set(call, own);
  }

  leave(call: Writer): void {
    this.#running.delete(call);
  }

  /** Whether another caller may have written what a call's program seems to have. */
  isContested(call: Writer): boolean {
    return this.#running.get(call)?.isContested === true;
  }

  /** Settles once the work that `inOrder` now has under a key has ended. It returns a promise only if there is any. */
  endOf(key: string): Promise<void> | undefined {
    return this.#lastByKey.get(key);
  }

  /** Runs `work` once all earlier work that shares one of its keys has ended. */
  async inOrder<Value>(keys: string[], cancellation: Cancellation, work: () => Promise<Value>): Promise<Value> {
    const earlier = Promise.all(keys.map((key) => this.#lastByKey.get(key)));
    const working = cancellation.race(earlier).then(work);
    const ended = Promise.allSettled([earlier, working]).then(() => {
      for (const key of keys) if (this.#lastByKey.get(key) === ended) this.#lastByKey.delete(key);
    });
    for (const key of keys) this.#lastByKey.set(key, ended);
    return working;
  }
}
