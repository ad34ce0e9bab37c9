import type { WorkflowExecutionInfo } from "@temporalio/client";
import { Cancellation } from "../../../contract/cancellation.js";
import { cancelledError, type Failure, SkillcellError, toFailure } from "../../../contract/errors.js";
import type { Status } from "../../../contract/record.js";
import type { Result } from "../../../contract/result.js";
import type { StepState } from "../../../contract/workflow.js";
import { sha256 } from "../../../disk/files.js";
import { AwaitingConfirmation } from "../../../durable/parking.js";
import type { RunOptions } from "../../../runtime/index.js";
import { type Filter, matches } from "../../../storage/history-search.js";
import { type Memo, type Question, RUN_TYPE } from "../messages.js";
import { plainMarks } from "../run-redactor.js";
import { Follower } from "./follower.js";
import { describeRun, NO_VIEW, outcomeOf } from "./outcome.js";
import { viewOf } from "./requests.js";
import type { Temporal } from "./temporal.js";

/* Reads and follows the runs on Temporal, whichever machine started them. */

interface RemoteRun {
  id: string;
  skill: string;
  caller: string;
  status: Status;
  startedAt: string;
  durationMs: number;
  waiting?: { skill: string; since: string };
}

type RemoteDetails = RemoteRun & { steps: StepState[]; question?: Question; output?: unknown; error?: Failure };

function summaryOf({
  workflowId: id,
  memo,
  status: { name },
  startTime,
  closeTime,
}: Omit<WorkflowExecutionInfo, "raw">): RemoteRun {
  const { skill = "", caller = "", waiting } = (memo ?? {}) as Partial<Memo>;
  const status = name === "RUNNING" ? "running" : name === "COMPLETED" ? "ok" : "failed";
  const durationMs = (closeTime?.getTime() ?? Date.now()) - startTime.getTime();
  const summary: RemoteRun = { id, skill, caller, status, startedAt: startTime.toISOString(), durationMs };
  if (waiting && status === "running") summary.waiting = { ...waiting, since: new Date(waiting.since).toISOString() };
  return summary;
}

export async function remoteRun(temporal: Temporal, id: string): Promise<RemoteRun> {
  return summaryOf(await describeRun(temporal, id));
}

/** Lists the running runs first, and then the most recently ended. */
export function listRemoteRuns(temporal: Temporal, filter: Filter, limit: number): Promise<RemoteRun[]> {
  const state = filter.status === "running" ? "= 'Running'" : "!= 'ContinuedAsNew'";
  const query = `WorkflowType = '${RUN_TYPE}' AND TaskQueue = '${temporal.address.taskQueue}' AND ExecutionStatus ${state}`;
  return temporal.using(async ({ workflow }) => {
    const [runs, seen] = [[] as RemoteRun[], new Set<string>()];
    for await (const info of workflow.list({ query })) {
      const run = summaryOf(info);
      if (!seen.has(run.id) && matches({ ...run, parent: null, startedAt: Date.parse(run.startedAt) }, filter))
        runs.push(run);
      seen.add(run.id);
      if (runs.length >= limit) break;
    }
    return runs;
  });
}

/** Only a worker can tell of the steps of a run under way. Where none answers, `steps` is empty. */
export async function showRemoteRun(temporal: Temporal, id: string): Promise<RemoteDetails> {
  const run = await remoteRun(temporal, id);
  if (run.status !== "running") {
    const ending = await outcomeOf(temporal, id);
    const outcome = "error" in ending ? { error: ending.error } : { output: ending.output };
    return plainMarks({ ...run, steps: ending.steps, ...outcome });
  }
  const [asked] = await Promise.allSettled([viewOf(temporal, id)]);
  if (asked.status === "rejected" && !toFailure(asked.reason).retryable) throw asked.reason;
  const { steps, question } = asked.status === "fulfilled" ? asked.value : NO_VIEW;
  return { ...run, steps, question };
}

/** Waits for a run that this home has no record of. The signal cancels the run, as it does for one that began here. */
export async function followRemoteRun(temporal: Temporal, id: string, options: RunOptions): Promise<Result> {
  const { skill, startedAt } = await remoteRun(temporal, id);
  const { signal, confirm, onLog, onSteps } = options;
  const ending = new Cancellation();
  signal?.addEventListener("abort", () => ending.cancel(cancelledError()));
  if (signal?.aborted) ending.cancel(cancelledError());
  const outcome = await new Follower(temporal, id, {
    skill,
    confirm,
    ending,
    leaving: new Cancellation(),
    isLate: true,
    isWatched: true,
    log: (entry) => onLog?.(entry),
    showSteps: (steps) => onSteps?.({ skill, steps }),
  }).follow();
  const known = "parked" in outcome ? undefined : outcome.run;
  const durationMs = Date.now() - (known?.startedAt ?? Date.parse(startedAt));
  const run = { id, traceId: "", skill, version: known?.version ?? "", durationMs, cpuMs: 0, peakMemoryKb: 0 };
  if ("output" in outcome) return { ok: true, output: outcome.output, run };
  if ("error" in outcome) return { ok: false, error: outcome.error, run };
  const { code, message } = new AwaitingConfirmation(outcome.parked.step, outcome.parked);
  const call = callIdOf(outcome.parked);
  const which = outcome.parked.hasContinued ? ` --call ${call}` : "";
  const hint = `It is parked. A person can run \`skillcell runs confirm ${id} ${temporal.flag}${which}\`.`;
  return {
    ok: false,
    error: toFailure(new SkillcellError(code, message, { hint, details: { runId: id, call } })),
    run,
  };
}

/** The id of the call that a run waits on, for `runs confirm --call`. */
export const callIdOf = ({ id, key }: Question): string => sha256(`${id}\n${key}`).slice(0, 16);
