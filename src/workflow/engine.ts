import type { Cancellation } from "../contract/cancellation.js";
import { type Failure, SkillcellError } from "../contract/errors.js";
import { formatDuration } from "../contract/units.js";
import type { Outcome, StepState } from "../contract/workflow.js";

/** One attempt at one call. Its `unit`, `role` and `attempt` are unique in a run, and the same in each replay of it. */
export interface Attempt {
  step: string;
  /** The step, or one item of it. */
  unit: string;
  role: "call" | "undo" | `fallback ${number}`;
  /** From 1. */
  attempt: number;
  skill: string;
  input: unknown;
  timeoutMs?: number;
  /** Whether the step needs a person's confirmation, even if its skill does not. */
  confirm?: boolean;
}

/**
 * The interpreter's only access to the outside. Given the same answers in the same order, the interpreter makes the
 * same requests, so an engine resumes a run by repeating those answers. If a method rejects, the run halts and nothing
 * is undone.
 */
export interface WorkflowEngine {
  /** A value of `process.platform`. */
  readonly os: string;
  /** When the run first began. */
  readonly startedAt: number;
  /** Fires when the run must end and be undone: it is out of time, or was cancelled. */
  readonly ending: Cancellation;
  /** Settles only when the call's work has ended. A call that finishes in spite of the cancellation gives its output. */
  call(attempt: Attempt, cancellation: Cancellation): Promise<Outcome>;
  /** Waits after a failed attempt. A cancellation cuts it short. */
  sleep(ms: number, after: Attempt, cancellation: Cancellation): Promise<void>;
  /** Used only for the durations that are reported. */
  now(): number;
  /** Called on each change. The states are the same objects each time. */
  report(states: StepState[], changed?: StepState): void;
  /** Settles once every recorded answer has been played back. */
  caughtUp?(): Promise<void>;
}

/** `unfinished` names the units that began and gave no output. */
export type Conclusion = { output: unknown } | { error: Failure; unfinished: string[] };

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
