import type { Failure } from "../contract/errors.js";
import { listOf } from "../contract/nearest.js";

const MOST_NAMED = 20;
const MOST_LISTED = 1000;

export interface UndoReport {
  undone: string[];
  undoFailed: { step: string; error: Pick<Failure, "code" | "message"> }[];
}

export function undoSentences({ undone, undoFailed }: UndoReport): string[] {
  const more = (list: unknown[]) => (list.length > MOST_NAMED ? `, and ${list.length - MOST_NAMED} more` : "");
  const failures = undoFailed.slice(0, MOST_NAMED).map(({ step, error }) => `\`${step}\` (${error.message})`);
  return [
    ...(undone.length > 0 ? [`Undone: ${listOf(undone.slice(0, MOST_NAMED))}${more(undone)}.`] : []),
    ...(failures.length > 0 ? [`Could not undo: ${failures.join(", ")}${more(undoFailed)}.`] : []),
  ];
}

export function withUndoReport(failure: Failure, report: UndoReport): Failure {
  const [undone, undoFailed] = [report.undone.slice(0, MOST_LISTED), report.undoFailed.slice(0, MOST_LISTED)];
  return {
    ...failure,
    message: [failure.message, ...undoSentences(report)].join(" "),
    details: { ...failure.details, undone, undoFailed },
  };
}
