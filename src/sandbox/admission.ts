import type { Cancellation } from "../contract/cancellation.js";
import { SkillcellError } from "../contract/errors.js";

/**
 * A concurrency slot. A call lends its slot to the nested call that it waits for, so nesting cannot starve the pool.
 */
export interface Slot {
  isLent: boolean;
  lender?: Slot;
  isReleased?: boolean;
}

interface Waiter {
  parent: Slot | undefined;
  admit(slot: Slot): void;
}

/** Bounds how many calls run at once, and how many wait. */
export class Admission {
  /** The most top-level calls that can be running or waiting. */
  readonly capacity: number;
  readonly slots: number;
  readonly #maxWaiting: number;
  readonly #waiting = new Set<Waiter>();
  #free: number;

  constructor(slots: number, maxWaiting: number) {
    this.capacity = slots + maxWaiting;
    this.slots = slots;
    this.#free = slots;
    this.#maxWaiting = maxWaiting;
  }

  acquire(parent: Slot | undefined, cancellation: Cancellation): Slot | Promise<Slot> {
    const slot = this.#offer(parent);
    if (slot) return slot;
    if (this.#waiting.size >= this.#maxWaiting && !parent) {
      const hint = "Try again soon, or send fewer calls at once.";
      throw new SkillcellError("unavailable", `${this.#waiting.size} calls are already waiting to run.`, {
        hint,
        retryable: true,
      });
    }
    return new Promise((resolve, reject) => {
      const admit = (given: Slot) => {
        unwatch();
        resolve(given);
      };
      const waiter = { parent, admit };
      this.#waiting.add(waiter);
      const unwatch = cancellation.watch((reason) => this.#waiting.delete(waiter) && reject(reason));
    });
  }

  /** Frees a slot and admits a waiting call. Releasing a slot twice has no effect. */
  release(slot: Slot): void {
    const { lender, isReleased } = slot;
    if (isReleased) return;
    slot.isReleased = true;
    if (lender) lender.isLent = false;
    else this.#free++;
    for (const waiter of this.#waiting) {
      const offered = this.#offer(waiter.parent);
      if (!offered) continue;
      this.#waiting.delete(waiter);
      waiter.admit(offered);
      return;
    }
  }

  #offer(parent: Slot | undefined): Slot | undefined {
    if (parent && !parent.isLent) {
      parent.isLent = true;
      return { isLent: false, lender: parent };
    }
    if (this.#free === 0) return undefined;
    this.#free--;
    return { isLent: false };
  }
}
