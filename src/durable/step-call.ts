import type { Cancellation } from "../contract/cancellation.js";
import { SkillcellError } from "../contract/errors.js";
import { formatDuration } from "../contract/units.js";
import type { Workflow } from "../contract/workflow.js";
import type { Execution } from "../runners/runner.js";
import type { Awaited } from "../storage/parked-table.js";
import type { Attempt } from "../workflow/engine.js";
import type { Call } from "../runtime/call.js";

/** A step's place in a durable run. If it is itself a workflow, it checkpoints within that run. */
export interface StepScope {
  /** Differs from one attempt to the next, and is the same when an attempt is resumed. */
  turn: string;
  /** Given where it had begun. It must be taken up even to be cancelled, so its cancellation comes by this way. */
  ending?: Cancellation;
  /** Decides each confirmation under the step. `ask` puts it to a person, and is absent where none may answer. */
  confirm(awaited: Awaited, ask: (() => Promise<unknown>) | undefined): Promise<boolean>;
}

/** A workflow's call that passed its checks earlier, and maybe on another machine. */
export interface Begun {
  id: string;
  startedAt: number;
  /** Whether the process that began it keeps its record. */
  isRecorded?: boolean;
}

export function stepTimeout(allowed: number): SkillcellError {
  return new SkillcellError(
    "timeout",
    `It did not finish within the step's \`timeout\` of ${formatDuration(allowed)}.`,
    {
      hint: "Raise the step's `timeout`.",
      retryable: true,
      details: { limit: "timeout", allowed },
    },
  );
}

/** The terms on which a workflow makes one call. */
export class StepCall {
  readonly idempotencyKey: string;
  readonly needsYes: boolean;
  readonly isUndo: boolean;
  /** Set in a durable run. */
  nest: StepScope | undefined;
  /** What the call, or one under it, could not go on without. */
  awaited: Awaited | undefined;
  /** Set by another engine, to take the place of the embedded one if the call is a workflow. */
  runSteps: ((call: Call, workflow: Workflow, execution: Execution) => unknown) | undefined;
  /** Set by another engine, where it takes up that workflow's call again. */
  begun: Begun | undefined;
  readonly #timeoutMs: number | undefined;
  readonly #cancellations: Cancellation[];

  constructor({ timeoutMs, confirm, role }: Attempt, idempotencyKey: string, cancellations: Cancellation[]) {
    this.idempotencyKey = idempotencyKey;
    this.needsYes = confirm === true;
    this.isUndo = role === "undo";
    this.#timeoutMs = timeoutMs;
    this.#cancellations = cancellations;
  }

  watch(listener: (reason: SkillcellError) => void): () => void {
    const stops = this.#cancellations.map((each) => each.watch(listener));
    return () => {
      for (const stop of stops) stop();
    };
  }

  /** The wait for a person, for an install or for a free sandbox is not on the clock. */
  startClock(cancellation: Cancellation): NodeJS.Timeout | undefined {
    const allowed = this.#timeoutMs;
    if (allowed === undefined) return undefined;
    return setTimeout(() => cancellation.cancel(stepTimeout(allowed)), allowed);
  }
}
