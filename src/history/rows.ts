import type { RunContext, RunDetails, RunRecord, RunSummary } from "../contract/record.js";
import { NEVER_REACHED, type StepState } from "../contract/workflow.js";
import type { Database } from "../storage/database.js";
import { type HistoryRow, HistoryTable } from "../storage/history-table.js";
import { hideByPattern } from "./credential-patterns.js";

export function summaryOf(row: Omit<HistoryRow, "seq" | "context">): RunSummary {
  const { id, parent, skill, version, caller, door, status, code, startedAt, durationUs, costMicros } = row;
  const hasEnded = status === "ok" || status === "failed";
  return {
    id,
    parent: parent ?? undefined,
    // A skill that was not found is recorded by its reference, which may be a URL with a login.
    skill: version ? skill : hideByPattern(skill, () => undefined),
    version,
    caller,
    door,
    status,
    code: code ?? undefined,
    startedAt: new Date(startedAt).toISOString(),
    endedAt: hasEnded ? new Date(startedAt + durationUs / 1000).toISOString() : undefined,
    durationMs: status === "running" ? Date.now() - startedAt : durationUs / 1000,
    cost: costMicros / 1e6,
  } as RunSummary;
}

/** An interrupted or old record has each step's last reported state, although no step is still to come or under way. */
function settleSteps({ status, code, notes }: RunRecord): void {
  const steps = Array.isArray(notes?.steps) ? (notes.steps as StepState[]) : [];
  const isWaiting = code === "confirmation_required" && steps.some((step) => step.status === "waiting");
  for (const step of status === "running" || isWaiting ? [] : steps) {
    if (step.status === "pending") Object.assign(step, NEVER_REACHED);
    else if (step.status === "running" || step.status === "waiting") step.status = "cancelled";
  }
}

export function recordOf(row: Omit<HistoryRow, "seq" | "context">, context: RunContext): RunRecord {
  const record = { ...summaryOf(row), ...(JSON.parse(row.body) as RunDetails), ...context };
  settleSteps(record);
  return record;
}

/** Reads contexts by their hash, each once. */
export function contextReader(database: Database): (hash: string) => RunContext {
  const table = new HistoryTable(database);
  const known = new Map<string, RunContext>();
  return (hash) => {
    const context = known.get(hash) ?? JSON.parse(table.context(hash) ?? "{}");
    known.set(hash, context);
    return context;
  };
}
