import { randomBytes } from "node:crypto";
import { relative, sep } from "node:path";
import { Cancellation } from "../../../contract/cancellation.js";
import { cancelledError, fromFailure, SkillcellError } from "../../../contract/errors.js";
import { isPathReference, parseReference } from "../../../contract/reference.js";
import { absolutePath, isInside, realPath } from "../../../disk/paths.js";
import type { DurableRun } from "../../../durable/durable-run.js";
import { AwaitingConfirmation } from "../../../durable/parking.js";
import type { CheckedWorkflow, RemoteEngine, WorkflowCall } from "../../../durable/workflow-call.js";
import { portableDenials } from "../../../policy/authority.js";
import { FORMAT, type Start } from "../messages.js";
import { pinsOf } from "../pins.js";
import { RunRedactor } from "../run-redactor.js";
import { Follower } from "./follower.js";
import { resumeFailed } from "./outcome.js";
import { answerQuestion } from "./requests.js";
import type { Temporal } from "./temporal.js";

/** The stored names of this home's checkpoints for a run on Temporal: that it was started, and each confirmation. */
const [SCOPE, STARTED, YES] = ["temporal", "started", "yes"];

/** Makes a path relative to the workspace, because a worker's workspace may be in another folder. */
function referenceOf({ reference, host: { workspace } }: WorkflowCall): string {
  const parsed = isPathReference(reference) ? parseReference(reference) : undefined;
  if (!parsed || !("path" in parsed)) return reference;
  const typed = absolutePath(workspace, parsed.path);
  const path = [typed, realPath(typed)].find((each) => isInside(workspace, each));
  const action = parsed.action === undefined ? "" : `:${parsed.action}`;
  if (path) return `./${relative(workspace, path).split(sep).join("/")}${action}`;
  throw new SkillcellError("usage", "A worker cannot find a workflow that is outside the workspace by its path.", {
    hint: "Put it in the workspace, or call it by its name.",
  });
}

export function checkPortable(call: WorkflowCall): void {
  referenceOf(call);
  if (call.tree.uploads)
    throw new SkillcellError(
      "usage",
      "A workflow on Temporal cannot take files, since its steps run on other machines.",
      {
        hint: "Pass a path that the workers can read.",
      },
    );
  if (!call.options.allow?.length && !call.options.unsandboxed) return;
  throw new SkillcellError(
    "usage",
    "`--allow` and `--unsandboxed` do not reach a worker, which grants only what was approved there.",
    {
      hint: "Give them to `skillcell approve` on each worker.",
    },
  );
}

/** The message that starts a run on Temporal. */
export function startOf(call: WorkflowCall, checked: CheckedWorkflow, input: unknown): Start {
  const { record, model, caller, traceparent, traceId } = call.options;
  const { limits } = checked.authority;
  const deny = portableDenials(checked.authority);
  const nonce = randomBytes(16).toString("hex");
  const terms = {
    format: FORMAT,
    reference: referenceOf(call),
    nonce,
    options: { deny, record, model, caller, traceparent, traceId },
    timeoutMs: Number.isFinite(limits.timeout) ? limits.timeout : undefined,
  };
  return { terms, input: new RunRedactor(checked, nonce).hide(input), epoch: 0 };
}

async function startOrResume(
  temporal: Temporal,
  call: WorkflowCall,
  checked: CheckedWorkflow,
  run: DurableRun,
): Promise<void> {
  const { id, epoch } = run;
  const noted = run.read(SCOPE);
  if (noted.some(({ name }) => name === STARTED)) {
    await resumeFailed(temporal, id, epoch);
    for (const { unit, name } of noted) if (unit === YES) await answerQuestion(temporal, id, name, true);
    return;
  }
  const start = startOf(call, checked, run.start.input);
  start.terms.pins = await pinsOf(checked.setup, checked.verified, checked.target);
  const begun = { id, startedAt: run.start.startedAt, isRecorded: true };
  const memo = { skill: call.run.skill, caller: call.options.caller ?? "" };
  await temporal.start(id, { ...start, begun, idempotencyKey: call.idempotencyKey }, memo);
  run.write(SCOPE, "", STARTED, true);
}

/**
 * Makes a connection error non-retryable. Temporal may already have the run, so a new call could repeat its effects.
 */
function throwOutcomeUnknown(error: unknown): never {
  if (!(error instanceof SkillcellError && error.retryable)) throw error;
  throw new SkillcellError(error.code, `${error.message} The run may go on there, so its outcome is unknown.`, {
    details: { ...error.details, outcome: "unknown" },
  });
}

/** Starts or resumes an outermost workflow on Temporal, and waits for its output. */
async function runOnTemporal(
  temporal: Temporal,
  call: WorkflowCall,
  checked: CheckedWorkflow,
  run: DurableRun,
): Promise<unknown> {
  const ending = new Cancellation();
  if (call.isResumed && run.isCancelled) ending.cancel(cancelledError());
  // A process that is stopping leaves the run to the workers.
  call.cancellation.watch((reason) =>
    (run.halting.reason || reason.code === "unavailable" ? run.halting : ending).cancel(reason),
  );
  call.nested.preventCaching();
  // From here on the call only waits, so it gives up its concurrency slot.
  if (checked.slot) call.host.admission.release(checked.slot);
  call.options.onHandedOver?.();
  await startOrResume(temporal, call, checked, run).catch(throwOutcomeUnknown);
  const outcome = await new Follower(temporal, run.id, {
    skill: call.run.skill,
    confirm: call.options.confirm,
    ending,
    leaving: run.halting,
    isLate: call.isResumed,
    isWatched: call.options.onSteps !== undefined,
    log: call.log,
    showSteps(steps) {
      call.recording.notes = { steps };
      run.needsRefresh = true;
      call.showSteps(steps);
    },
  })
    .follow()
    .catch(throwOutcomeUnknown);
  if ("parked" in outcome) {
    const { id, step, ...awaited } = outcome.parked;
    run.stateOnFailure = "waiting";
    const placed = { ...awaited, place: { scope: SCOPE, unit: YES, name: id } };
    call.tree.waitFor(placed);
    throw new AwaitingConfirmation(step, placed);
  }
  run.stateOnFailure = "failed";
  if ("output" in outcome) return outcome.output;
  if (!outcome.again) run.table.askToCancel(run.id);
  throw fromFailure(outcome.error);
}

/** A host that is given this engine runs its workflows on Temporal. */
export function engineOf(temporal: Temporal): RemoteEngine {
  return {
    flag: temporal.flag,
    check: checkPortable,
    run: (call, checked, run) => runOnTemporal(temporal, call, checked, run),
  };
}
