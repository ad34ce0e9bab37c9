import type { Failure } from "../contract/errors.js";
import type { Effect, Result } from "../contract/result.js";
import type { Caller } from "./callers.js";

/*
 * A caller may be allowed a skill that calls other skills, which the caller is not allowed. Their input, output, logs
 * and effects can hold data that the outer skill withholds on purpose, so such a caller sees only what comes from the
 * outer skill.
 */

/** Skillcell writes the hints of these codes, and they tell a caller what to do next. */
const ACTIONABLE = ["confirmation_required", "quota_exceeded", "unauthenticated"];

/** Whether a caller's `--skills` leaves any skill out. */
export function isRestricted(caller: Caller | undefined): boolean {
  return caller !== undefined && !caller.skills.includes("*");
}

/** A skill's actions, and a prompt's own commands, count as the same skill. */
export function isSameSkill(one: unknown, other: string): boolean {
  return typeof one === "string" && one.split(":")[0] === other.split(":")[0];
}

/** A nested call's failure keeps its code and step, and loses the nested skill's message and output. */
export function ownFailure(failure: Failure, run: { id: string; skill: string }): Failure {
  const { skill = run.skill, step, item, attempts, undone, undoFailed = [] } = failure.details;
  const failedUndos = Array.isArray(undoFailed) ? undoFailed : [];
  const isNested = !isSameSkill(skill, run.skill) || Number(attempts) > 0;
  // An expression that fails on a step's output names the keys that it found there.
  const quotesSteps = failure.details.type === "expression" && failure.code !== "invalid_input";
  if (!isNested && !quotesSteps && failedUndos.length === 0) return failure;
  const { code, retryable, hint } = failure;
  const { runId, call, resumable, retryAfterMs, outcome } = failure.details;
  const subject = step ? `Step \`${step}\`` : isNested ? `A skill that \`${run.skill}\` called` : `\`${run.skill}\``;
  const ending = code === "confirmation_required" ? "needs a person's confirmation" : `failed with \`${code}\``;
  const notUndone = failedUndos.map((each) => ({ step: each?.step }));
  return {
    code,
    message: `${subject} ${ending}.${notUndone.length > 0 ? " Some steps could not be undone." : ""}`,
    hint: ACTIONABLE.includes(code) ? hint : `The operator can see why with \`skillcell runs show ${run.id}\`.`,
    retryable,
    details: {
      step,
      item,
      attempts,
      undone,
      runId,
      call,
      resumable,
      retryAfterMs,
      outcome,
      undoFailed: undone === undefined ? undefined : notUndone,
    },
  };
}

/** A dry run still lists the kind of each nested effect, so that the caller sees that there is one. */
function ownEffect(effect: Effect, skill: string): Effect {
  return isSameSkill(effect.skill, skill) && effect.type !== "call" ? effect : { skill, type: effect.type, target: "" };
}

export function ownResult(result: Result): Result {
  const effects = result.effects && { effects: result.effects.map((each) => ownEffect(each, result.run.skill)) };
  return result.ok ? { ...result, ...effects } : { ...result, ...effects, error: ownFailure(result.error, result.run) };
}
