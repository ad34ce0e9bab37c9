import type { Failure } from "./errors.js";

interface Recorded<Call> {
  status: string;
  hasJournal: boolean;
  calls: Call[];
}

/** Finds the last failed nested call that has a journal. Unlike its workflow, such a call can be replayed with no effects. */
export function replayableFailure<Call extends Recorded<Call>>({ status, calls }: Call): Call | undefined {
  if (status !== "failed") return undefined;
  const failed = calls.filter((call) => call.status === "failed");
  return failed.map((call) => (call.hasJournal ? call : replayableFailure(call))).findLast(Boolean);
}

/** A step, or one item of it, as messages and records name it. */
export const stepLabelOf = (step: string, item?: unknown): string => (item === undefined ? step : `${step}[${item}]`);

/** The label of the step that a workflow's error came from. */
export function failedStepOf({ details: { step, item } }: Failure): string | undefined {
  return typeof step === "string" ? stepLabelOf(step, item) : undefined;
}

interface StepRun {
  status: string;
  code?: string;
  step?: string;
}

/** Finds the call that made a workflow fail. An old record does not name its step, so the last failed call stands in. */
export function failedStepCall<Call extends StepRun>({ error, calls }: { error?: Failure; calls: Call[] }) {
  // A step whose input could not be worked out made no call.
  if (!error || error.details.attempts === 0) return undefined;
  const failed = calls.filter(({ status, code }) => status === "failed" && code !== "cancelled");
  const label = failedStepOf(error);
  return failed.findLast(({ step }) => step === label) ?? failed.findLast(({ step }) => step === undefined);
}
