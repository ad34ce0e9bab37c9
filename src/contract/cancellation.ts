import type { SkillcellError } from "./errors.js";

type Listener = (reason: SkillcellError) => void;

/** Ends a call's work. It makes an `AbortSignal` only on demand, because one costs a tenth of a warm call. */
export class Cancellation {
  #reason: SkillcellError | undefined;
  #listeners: Set<Listener> | undefined;
  #controller: AbortController | undefined;

  get reason(): SkillcellError | undefined {
    return this.#reason;
  }

  /** Whether anything is still waiting to be told. */
  get isWatched(): boolean {
    return this.#controller !== undefined || (this.#listeners?.size ?? 0) > 0;
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#reason) this.#controller.abort(this.#reason);
    return this.#controller.signal;
  }

  /** The first reason stands. */
  cancel(reason: SkillcellError): void {
    if (this.#reason) return;
    this.#reason = reason;
    for (const listener of this.#listeners ?? []) listener(reason);
    this.#controller?.abort(reason);
  }

  /** Calls the listener on cancellation, at once if that has happened. The result stops listening. */
  watch(listener: Listener): () => void {
    if (this.#reason) listener(this.#reason);
    this.#listeners ??= new Set();
    this.#listeners.add(listener);
    return () => this.#listeners?.delete(listener);
  }

  throwIfCancelled(): void {
    if (this.#reason) throw this.#reason;
  }

  /** Stops waiting for work that is not ours to end, such as a question to a person. */
  race<Value>(work: Promise<Value>): Promise<Value> {
    return new Promise((resolve, reject) => {
      const unwatch = this.watch(reject);
      work.then(resolve, reject).finally(unwatch);
    });
  }
}
