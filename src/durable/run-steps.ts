import { Cancellation } from "../contract/cancellation.js";
import { cancelledError, fromFailure } from "../contract/errors.js";
import { limitExceeded } from "../contract/limits.js";
import type { Workflow } from "../contract/workflow.js";
import type { Redactor } from "../history/redactor.js";
import type { Authority } from "../policy/authority.js";
import type { Execution } from "../runners/runner.js";
import { WorkflowTable } from "../storage/workflow-table.js";
import { interpret } from "../workflow/interpreter.js";
import { DurableRun, type RunStart } from "./durable-run.js";
import { EmbeddedEngine } from "./embedded-engine.js";
import { AwaitingConfirmation } from "./parking.js";
import type { CheckedWorkflow, WorkflowCall } from "./workflow-call.js";

/** Runs a workflow's steps, on the embedded engine unless the host or the calling step supplies another. */
export async function runSteps(
  call: WorkflowCall,
  checked: CheckedWorkflow,
  workflow: Workflow,
  execution: Execution,
): Promise<unknown> {
  const { input, limits } = execution;
  const { step, parent, recording } = call;
  if (step?.runSteps)
    return step.runSteps({
      run: call.run,
      recording,
      isOutermost: !parent,
      ...checked,
      workflow,
      input,
      limits,
    });
  const run = durableRunOf(call, checked, input);
  if (run?.start.engine && call.host.engine) return call.host.engine.run(call, checked, run);
  const ending = new Cancellation();
  const sources = [call.cancellation, step?.scope?.ending];
  if (!parent && call.isResumed && run?.isCancelled) ending.cancel(cancelledError());
  const engine = new EmbeddedEngine(call, workflow, execution, run, ending);
  const stops = sources.map((each) => each?.watch((reason) => ending.cancel(reason)));
  const expire = () => ending.cancel(limitExceeded("timeout", limits));
  const timer = Number.isFinite(limits.timeout) ? setTimeout(expire, limits.timeout) : undefined;
  try {
    const conclusion = await interpret(workflow, input, engine).catch((error: unknown) => {
      const isWaiting = error instanceof AwaitingConfirmation;
      if (isWaiting) (step ?? call.tree).waitFor(error.awaited);
      if (run && !parent) run.stateOnFailure = isWaiting ? "waiting" : "interrupted";
      for (const state of engine.states) if (state.status === "running") state.status = "cancelled";
      throw error;
    });
    if (run && !parent) run.stateOnFailure = "failed";
    if ("output" in conclusion) return conclusion.output;
    engine.checkpoints?.noteFailed(conclusion.unfinished);
    throw fromFailure(conclusion.error);
  } finally {
    clearTimeout(timer);
    for (const stop of stops) stop?.();
  }
}

/** Hides the values of all granted variables now. One may be in the input long before the step that it is granted to. */
export function hideGranted(redactor: Redactor, { approved, allow }: Authority): void {
  for (const { kind, target } of [...approved.flatMap(({ permissions }) => permissions), ...allow])
    if (kind === "env" && target) redactor.add(target, process.env[target]);
}

/** Only calls that can be repeated exactly are checkpointed: an outermost workflow, and the workflows that are its steps. */
function durableRunOf(call: WorkflowCall, checked: CheckedWorkflow, input: unknown): DurableRun | undefined {
  if (call.parent) return call.step?.scope && call.tree.durable;
  if (!call.mode.isLive) return undefined;
  hideGranted(call.host.history.redactor, checked.authority);
  const run = call.tree.durable ?? beginRun(call, checked, input);
  call.tree.makeDurable(run);
  run.attach(call.recording);
  return run;
}

/** Puts an authorized workflow on disk, before its first step. */
function beginRun(call: WorkflowCall, { setup, verified, authority }: CheckedWorkflow, input: unknown): DurableRun {
  const { host, reference, recording } = call;
  const { yes, allow, deny, unsandboxed, record, model, caller, door, typedPaths, traceparent, idempotencyKey } =
    call.options;
  host.engine?.check(call);
  const start: RunStart = {
    startedAt: recording.startedAt,
    reference,
    skill: verified.skill,
    digest: verified.snapshot.digest,
    identity: verified.identity,
    origin: verified.origin,
    input,
    pins: authority.reach,
    config: setup.config.file,
    cwd: call.cwd,
    engine: host.engine?.flag,
    options: {
      ...{ yes, allow, deny, unsandboxed, record, model, caller, door, typedPaths, traceparent, idempotencyKey },
      uploads: call.tree.uploads,
    },
  };
  const [id, workspace, service] = [call.run.id, host.workspace, host.service ?? null];
  const row = { id, state: "running", process: "", workspace, service, epoch: 0, isCancelled: 0 } as const;
  const run = new DurableRun(host, row, start);
  host.database.transaction(() => {
    new WorkflowTable(host.database).add(id, workspace, service);
    run.writeStart();
    recording.writeAhead();
  });
  return run;
}
