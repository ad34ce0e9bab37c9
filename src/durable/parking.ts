import type { Cancellation } from "../contract/cancellation.js";
import { SkillcellError } from "../contract/errors.js";
import type { AwaitedConfirmation } from "../storage/parked-table.js";

/** Halts a workflow that cannot continue without a person's confirmation. */
export class AwaitingConfirmation extends SkillcellError {
  readonly awaited: AwaitedConfirmation;

  constructor(step: string, awaited: AwaitedConfirmation) {
    super("confirmation_required", `Step \`${step}\` waits for a person to confirm a call of \`${awaited.skill}\`.`);
    this.awaited = awaited;
  }
}

/** Holds the calls that wait for a person, until the rest of the workflow can go no further without them. */
export class Parking {
  readonly #held = new Set<(isIdle: boolean) => void>();
  #busy = 0;

  async during<Value>(work: Promise<Value>): Promise<Value> {
    this.#busy++;
    try {
      return await work;
    } finally {
      this.#busy--;
      if (this.#held.size > 0) this.#checkIdleSoon();
    }
  }

  /** Resolves to true once no other step is working, or to false if the call is cancelled first. */
  hold(cancellation: Cancellation): Promise<boolean> {
    return new Promise((resolve) => {
      this.#held.add(resolve);
      cancellation.watch(() => {
        this.#held.delete(resolve);
        resolve(false);
      });
      this.#checkIdleSoon();
    });
  }

  #checkIdleSoon(): void {
    setImmediate(() => {
      if (this.#busy === 0) for (const release of this.#held) release(true);
    });
  }
}
