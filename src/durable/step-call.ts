import type { Cancellation } from "../contract/cancellation.js";
import type { SkillcellError } from "../contract/errors.js";
import { stepLabelOf } from "../contract/failed-call.js";
import type { Limits } from "../contract/limits.js";
import type { RunInfo } from "../contract/result.js";
import type { Workflow } from "../contract/workflow.js";
import type { VerifiedSkill } from "../resolution/verify.js";
import type { AwaitedConfirmation } from "../storage/parked-table.js";
import { type Attempt, stepTimeout } from "../workflow/engine.js";
import type { RunRecording } from "./durable-run.js";

/** A step's place in a durable run. A step that is itself a workflow checkpoints within that run. */
export interface StepScope {
  /** Differs from one attempt to the next, and stays the same when an attempt is resumed. */
  attemptId: string;
  /** Set where the step had begun before. It must be resumed even to be cancelled, so its cancellation comes this way. */
  ending?: Cancellation;
  /** Decides each confirmation under the step. `ask` puts it to a person, and is absent where nobody can answer. */
  confirm(awaited: AwaitedConfirmation, ask: (() => Promise<unknown>) | undefined): Promise<boolean>;
}

/** A workflow's call that passed its checks earlier, maybe on another machine. */
export interface Begun {
  id: string;
  startedAt: number;
  /** Whether the process that began the call keeps its record. */
  isRecorded?: boolean;
}

/** A step that has passed its checks and is itself a workflow. */
export interface NestedWorkflow {
  run: RunInfo;
  recording: RunRecording;
  isOutermost: boolean;
  verified: VerifiedSkill;
  workflow: Workflow;
  input: unknown;
  limits: Limits;
}

interface StepSettings {
  idempotencyKey: string;
  /** Any of these ends the call. */
  cancellations: Cancellation[];
  /** Set in a durable run. */
  scope?: StepScope;
  /** Set by a remote engine, where it continues a workflow's call. */
  begun?: Begun;
  /** Set by a remote engine, to replace the embedded one if the call is a workflow. */
  runSteps?(nested: NestedWorkflow): unknown;
}

/** One call that a workflow makes, with the settings of its step. */
export class StepCall {
  readonly idempotencyKey: string;
  readonly needsConfirmation: boolean;
  readonly isUndo: boolean;
  /** The step and item, for the call's record. */
  readonly label: string;
  readonly scope: StepSettings["scope"];
  readonly begun: StepSettings["begun"];
  readonly runSteps: StepSettings["runSteps"];
  readonly #timeoutMs: number | undefined;
  readonly #cancellations: Cancellation[];
  #awaited: AwaitedConfirmation | undefined;

  constructor({ step, unit, timeoutMs, confirm, role }: Attempt, settings: StepSettings) {
    this.idempotencyKey = settings.idempotencyKey;
    this.needsConfirmation = confirm === true;
    this.isUndo = role === "undo";
    const label = stepLabelOf(step, unit === step ? undefined : unit.slice(step.length + 1));
    this.label = this.isUndo ? `undo ${label}` : label;
    this.scope = settings.scope;
    this.begun = settings.begun;
    this.runSteps = settings.runSteps;
    this.#timeoutMs = timeoutMs;
    this.#cancellations = settings.cancellations;
  }

  /** The first confirmation that the call, or one under it, could not go on without. */
  get awaited(): AwaitedConfirmation | undefined {
    return this.#awaited;
  }

  waitFor(awaited: AwaitedConfirmation): void {
    this.#awaited ??= awaited;
  }

  watch(listener: (reason: SkillcellError) => void): () => void {
    const stops = this.#cancellations.map((each) => each.watch(listener));
    return () => {
      for (const stop of stops) stop();
    };
  }

  /** Starts the step's `timeout`. The wait for a person, for an install or for a free sandbox does not count against it. */
  startClock(cancellation: Cancellation): NodeJS.Timeout | undefined {
    const allowed = this.#timeoutMs;
    if (allowed === undefined) return undefined;
    return setTimeout(() => cancellation.cancel(stepTimeout(allowed)), allowed);
  }
}
