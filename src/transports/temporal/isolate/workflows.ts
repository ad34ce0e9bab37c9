import {
  ApplicationFailure,
  CancellationScope,
  defineQuery,
  defineSignal,
  makeContinueAsNewFunc,
  proxyActivities,
  setHandler,
  sleep,
  workflowInfo,
} from "@temporalio/workflow";
import { SkillcellError } from "../../../contract/errors.js";
import type { Outcome } from "../../../contract/workflow.js";
import {
  type Activities,
  ANSWER_SIGNAL,
  FORMAT,
  PART_POLL_MS,
  type RunOutcome,
  type Start,
  type StoredMemories,
  TASK_TIMEOUT_MS,
  VIEW_QUERY,
  type View,
} from "../messages.js";
import { makeCall } from "./engine.js";
import { type Carried, IsolateRun } from "./run.js";

/* The entry of the bundle that runs in Temporal's isolate. The names of its exports are in every history. */

/** The time allowed for replaying one recorded answer, with room to spare. */
const REPLAY_MS = 1.5;

const { isOpen } = proxyActivities<Activities>({ startToCloseTimeout: "1 minute" });

function callOutermost(run: IsolateRun, { terms, input, begun, idempotencyKey }: Start): Promise<Outcome> {
  const skill = terms.reference;
  const attempt = { step: skill, unit: "", role: "call", attempt: 1, skill, input } as const;
  const request = { above: [], attempt, place: idempotencyKey ?? workflowInfo().workflowId, begun };
  return makeCall(run, request, { yeses: [], markWaiting: () => () => undefined }, run.ending);
}

function end(run: IsolateRun, start: Start, outcome: Outcome): RunOutcome {
  if ("output" in outcome) return { ...run.view(), ...outcome };
  const { error } = outcome;
  const kept: StoredMemories = Array.from(run.memories, ([scope, { units }]) => [scope, [...units]]);
  const isResumable = run.ending.reason === undefined;
  const again = isResumable ? { ...start, terms: run.terms, epoch: start.epoch + 1, kept } : undefined;
  const ending: RunOutcome = { ...run.view(), error, again };
  throw ApplicationFailure.nonRetryable(error.message.slice(0, 1000), error.code, ending);
}

export async function skillcellRun(start: Start, earlier?: Carried): Promise<RunOutcome> {
  // A plain error fails only this worker's task, and leaves the run as it is for a newer worker.
  if (start.terms.format > FORMAT) throw new Error("A newer version of Skillcell started this run.");
  const carried = earlier ?? { startedAt: Date.now(), entries: [], logs: { count: 0, recent: [] } };
  const run = new IsolateRun(start, carried);
  const { cancelRequested } = CancellationScope.current();
  setHandler(defineQuery<View, [number]>(VIEW_QUERY), (logsSeen) => run.view(logsSeen));
  setHandler(defineSignal<[string, boolean]>(ANSWER_SIGNAL), (id, isConfirmed) => {
    if (!run.answers.has(id)) run.answers.set(id, isConfirmed === true);
  });
  return CancellationScope.nonCancellable(async () => {
    run.journal
      .ask("wait", () => cancelRequested.catch(() => true))
      .then(() => run.ending.cancel(new SkillcellError("cancelled", "The call was cancelled.")));
    const main = callOutermost(run, start);
    if (await run.journal.drive(main)) return end(run, start, await main);
    const workflowTaskTimeout = TASK_TIMEOUT_MS + Math.ceil(carried.entries.length * REPLAY_MS);
    return makeContinueAsNewFunc({ memo: workflowInfo().memo, workflowTaskTimeout })(start, carried);
  });
}

/**
 * A workflow whose input stores one part of a large payload. Temporal deletes only closed workflows, so this one stays
 * open as long as its owner does.
 */
export async function skillcellPart(owner: string): Promise<void> {
  while (await isOpen(owner)) await sleep(PART_POLL_MS);
}
