import type { SkillcellError } from "./errors.js";

type Listener = (reason: SkillcellError) => void;

/** Cancels a call's work. An `AbortSignal` is created only on demand, because one costs a tenth of a warm call. */
export class Cancellation {
  #reason: SkillcellError | undefined;
  #listeners: Set<Listener> | undefined;
  #controller: AbortController | undefined;

  get reason(): SkillcellError | undefined {
    return this.#reason;
  }

  /** Whether there is a listener or a signal to notify. */
  get isWatched(): boolean {
    return this.#controller !== undefined || (this.#listeners?.size ?? 0) > 0;
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#reason) this.#controller.abort(this.#reason);
    return this.#controller.signal;
  }

  /** Only the first call has an effect. */
  cancel(reason: SkillcellError): void {
    if (this.#reason) return;
    this.#reason = reason;
    for (const listener of this.#listeners ?? []) listener(reason);
    this.#controller?.abort(reason);
  }

  /** Calls the listener on cancellation, or at once if already cancelled. Returns a function that removes the listener. */
  watch(listener: Listener): () => void {
    if (this.#reason) listener(this.#reason);
    this.#listeners ??= new Set();
    this.#listeners.add(listener);
    return () => this.#listeners?.delete(listener);
  }

  throwIfCancelled(): void {
    if (this.#reason) throw this.#reason;
  }

  /**
   * Rejects on cancellation without stopping `work`. Use this for work that cannot be stopped, such as a question to a
   * person.
   */
  race<Value>(work: Promise<Value>): Promise<Value> {
    return new Promise((resolve, reject) => {
      const unwatch = this.watch(reject);
      work.then(resolve, reject).finally(unwatch);
    });
  }
}
