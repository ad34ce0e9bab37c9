import { Cancellation } from "../contract/cancellation.js";
import { type ErrorCode, type Failure, toFailure } from "../contract/errors.js";
import type { CallStep, Outcome, SkillCall, StepState } from "../contract/workflow.js";
import type { ExpressionScope } from "../template/evaluate.js";
import type { Attempt, WorkflowEngine } from "./engine.js";
import { callFailure, fill, StepFailure, type UnitPosition } from "./failure.js";

const LONGEST_BACKOFF_MS = 5 * 60_000;
/** No fallback runs after these errors, since a workflow must not bypass a person's refusal or a failed trust check. */
const FINAL: ErrorCode[] = ["cancelled", "confirmation_required", "approval_required", "untrusted", "integrity"];

/** How often a call that lost a race for a file, and had no other effect, is repeated without a `retry`. */
const CONFLICT_RETRIES = 20;

/** Spreads out the units that raced. The interpreter has no random source, so the spread comes from each unit's key. */
function conflictDelay(key: string, count: number): number {
  let hash = count;
  for (const character of key) hash = Math.imul(hash ^ character.charCodeAt(0), 0x9e3779b1) >>> 0;
  return 1 + Math.min(2000, 10 * 2 ** count) * (hash / 2 ** 32);
}

/** What the units of one step share. */
export interface StepProgress {
  engine: WorkflowEngine;
  state: StepState;
  update(change: Partial<StepState>): void;
}

export function throwIfCancelled({ reason }: Cancellation): void {
  if (reason) throw new StepFailure(toFailure(reason));
}

/** A step, or one item of it: what is retried, falls back and is undone. */
export class Unit {
  readonly place: UnitPosition;
  readonly key: string;
  readonly progress: StepProgress;
  /** Whether a skill gave its output. A fallback's value leaves nothing to undo. */
  hasActed = false;
  readonly #step: CallStep;
  readonly #scope: ExpressionScope;
  #attempts = 0;
  #output: unknown;

  constructor(step: CallStep, item: number | undefined, scope: ExpressionScope, progress: StepProgress) {
    this.place = item === undefined ? { step: step.name } : { step: step.name, item };
    this.key = item === undefined ? step.name : `${step.name}@${item}`;
    this.progress = progress;
    this.#step = step;
    this.#scope = scope;
  }

  async run(cancellation: Cancellation): Promise<unknown> {
    const first = await this.#call(this.#step.call, "call", this.#scope, cancellation);
    if ("output" in first) return this.#acted(first.output);
    let last: Failure | undefined;
    for (const [at, other] of this.#step.fallback.entries()) {
      const { code, message, details } = last ?? first.error;
      if (FINAL.includes(code)) break;
      const scope = { ...this.#scope, names: { ...this.#scope.names, error: { code, message, details } } };
      const outcome =
        "value" in other
          ? { output: fill(other.value, scope, this.place) ?? null }
          : await this.#call(other, `fallback ${at + 1}`, scope, cancellation);
      if ("error" in outcome) {
        last = outcome.error;
        continue;
      }
      this.progress.update({ fallbacks: (this.progress.state.fallbacks ?? 0) + 1, reason: first.error.message });
      return "value" in other ? outcome.output : this.#acted(outcome.output);
    }
    throw callFailure(this.place, first.error, this.#attempts, last);
  }

  /**
   * Runs the undo, in which `steps.<name>.output` is this unit's own output. Nothing cancels an undo. Returns its
   * error, if any.
   */
  async undo(undo: SkillCall): Promise<Failure | undefined> {
    const { names, now } = this.#scope;
    const steps = { ...(names.steps as object), [this.#step.name]: { skipped: false, output: this.#output } };
    try {
      const outcome = await this.#call(undo, "undo", { names: { ...names, steps }, now }, new Cancellation());
      return "error" in outcome ? outcome.error : undefined;
    } catch (error) {
      if (error instanceof StepFailure) return error.failure;
      throw error;
    }
  }

  #acted(output: unknown): unknown {
    this.hasActed = true;
    this.#output = output;
    return output;
  }

  async #call(
    call: SkillCall,
    role: Attempt["role"],
    scope: ExpressionScope,
    cancellation: Cancellation,
  ): Promise<Outcome> {
    const { engine, state, update } = this.progress;
    const { skill, timeoutMs, confirm, retry } = call;
    const input = fill(call.input, scope, this.place) ?? {};
    let conflicts = 0;
    for (let count = 1; ; count++) {
      throwIfCancelled(cancellation);
      if (role === "call") {
        this.#attempts = count;
        update({ attempts: state.attempts + 1 });
      }
      const attempt = { step: state.name, unit: this.key, role, attempt: count, skill, input, timeoutMs, confirm };
      const outcome = await engine.call(attempt, cancellation);
      if ("output" in outcome) return outcome;
      throwIfCancelled(cancellation);
      const { code, details, retryable, message } = outcome.error;
      let delay: number;
      if (code === "conflict" && details.canRepeat === true && conflicts < CONFLICT_RETRIES)
        delay = conflictDelay(this.key, ++conflicts);
      else if (retry && retryable && count - conflicts < retry.attempts)
        delay = Math.min(
          retry.delayMs * retry.backoff ** (count - conflicts - 1),
          Math.max(retry.delayMs, LONGEST_BACKOFF_MS),
        );
      else return outcome;
      update({ reason: message });
      await engine.sleep(Math.round(delay), attempt, cancellation);
    }
  }
}
