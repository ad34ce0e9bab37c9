import type { Failure } from "./errors.js";

/** A parsed template. It is plain JSON, so that it can be cached, stored with a run, and sent to another engine. */
export type Expression =
  | { is: "value"; value: unknown }
  | { is: "word"; word: "empty" | "blank" }
  /** Without `from`, the first key is a name in scope. */
  | { is: "path"; from?: Expression; keys: (string | number | Expression)[] }
  | { is: "range"; low: Expression; high: Expression }
  | { is: "operator"; name: string; operands: Expression[] }
  | { is: "filter"; name: string; input: Expression; args: { name?: string; value: Expression }[] }
  | { is: "text"; parts: Expression[] }
  | { is: "list"; items: Template[] }
  | { is: "record"; fields: [name: string, value: Template][] };

/** One value of a manifest. `source` is its text, where that holds an expression. */
export type Template = Expression & { line: number; source?: string };

interface Retry {
  /** The total, including the first attempt. */
  attempts: number;
  delayMs: number;
  backoff: number;
}

export interface SkillCall {
  skill: string;
  line: number;
  input: Template;
  timeoutMs?: number;
  retry?: Retry;
  confirm?: boolean;
}

export interface CallStep {
  name: string;
  when?: Template;
  each?: Template;
  concurrency: number;
  call: SkillCall;
  fallback: (SkillCall | { value: Template })[];
  undo?: SkillCall;
  /** The parts of the output that the step's `output` key names. Uses of those names have already been rewritten as paths. */
  named: Template[];
}

export interface ParallelStep {
  name?: string;
  when?: Template;
  parallel: Step[];
}

export type Step = CallStep | ParallelStep;

export interface Workflow {
  steps: Step[];
  result?: Template;
}

/** A step as a run's record and the live list show it. */
export interface StepState {
  name: string;
  skill: string;
  status: "pending" | "running" | "waiting" | "done" | "skipped" | "failed" | "cancelled" | "undoing" | "undone";
  /** Calls of the step's own skill, over all items. Fallbacks and undos do not count. */
  attempts: number;
  /** Why the step was skipped, is being retried, fell back, failed, or could not be undone. */
  reason?: string;
  items?: { done: number; total: number };
  /** How many times a fallback gave the output. */
  fallbacks?: number;
  durationMs?: number;
}

/** The state of a step that was still pending when its run ended. */
export const NEVER_REACHED = { status: "skipped", reason: "The run ended before this step." } as const;

export type Outcome = { output: unknown } | { error: Failure };

export function callSteps(steps: Step[]): CallStep[] {
  return steps.flatMap((step) => ("parallel" in step ? callSteps(step.parallel) : [step]));
}

/** Every call that a step may make. */
export function callsOf({ call, fallback, undo }: CallStep): SkillCall[] {
  return [call, ...fallback.filter((each) => "skill" in each), ...(undo ? [undo] : [])];
}
