import type { Failure } from "../contract/errors.js";
import { stepLabelOf } from "../contract/failed-call.js";
import type { Template } from "../contract/workflow.js";
import { ExpressionError, type ExpressionScope, evaluate } from "../template/evaluate.js";

/** A step, or one item of it. */
export interface UnitPosition {
  step: string;
  item?: number;
}

/** Thrown to stop a run's steps. The interpreter then undoes those that finished. */
export class StepFailure extends Error {
  readonly failure: Failure;

  constructor(failure: Failure) {
    super(failure.message);
    this.failure = failure;
  }
}

export const labelOf = ({ step, item }: UnitPosition): string => stepLabelOf(step, item);

const sentence = (text: string): string => (/[.!?。]$/.test(text) ? text : `${text}.`);

/** Wraps a skill's error for its step, and keeps the code. `last` is the error of the last fallback. */
export function callFailure(place: UnitPosition, error: Failure, attempts: number, last?: Failure): StepFailure {
  const tries = `${attempts} attempt${attempts === 1 ? "" : "s"}`;
  const fallback = last ? ` Its fallback failed too: ${sentence(last.message)}` : "";
  const { item: _inner, ...details } = error.details;
  return new StepFailure({
    ...error,
    message: `Step \`${labelOf(place)}\` failed after ${tries}: ${sentence(error.message)}${fallback}`,
    details: { ...details, ...place, attempts },
  });
}

/** Without a `place`, the error is in the workflow's `result`. */
export function templateFailure(place: UnitPosition | undefined, line: number, error: ExpressionError): StepFailure {
  const subject = place ? `Step \`${labelOf(place)}\`` : "The `result`";
  return new StepFailure({
    code: error.root === "input" ? "invalid_input" : "skill_failed",
    message: `${subject} cannot be worked out (line ${line}): ${error.message}.`,
    hint: error.hint,
    retryable: false,
    details: { type: "expression", ...place, attempts: 0, line },
  });
}

export function fill(template: Template, scope: ExpressionScope, place?: UnitPosition): unknown {
  try {
    return evaluate(template, scope);
  } catch (error) {
    throw error instanceof ExpressionError ? templateFailure(place, template.line, error) : error;
  }
}
