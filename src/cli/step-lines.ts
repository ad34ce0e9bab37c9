import { formatDuration } from "../contract/units.js";
import type { StepState } from "../contract/workflow.js";
import { clip } from "../runners/thrown.js";
import { table } from "./terminal.js";

/** One line for each step. */
export function stepLines(steps: readonly StepState[]): string[] {
  const rows = steps.map(({ name, status, attempts, items, fallbacks, durationMs, reason = "" }) => {
    const facts = [
      items && `${items.done}/${items.total}`,
      !items && attempts > 1 && `${attempts} attempts`,
      fallbacks && (items ? `${fallbacks} fell back` : "fell back"),
      durationMs !== undefined && formatDuration(durationMs),
    ];
    return [status, name, facts.filter(Boolean).join(", "), clip(reason, 200)];
  });
  return rows.length > 0 ? table(rows, "  ").split("\n") : [];
}
