import { Cancellation } from "../contract/cancellation.js";
import { fromFailure } from "../contract/errors.js";
import { limitExceeded } from "../contract/limits.js";
import type { Workflow } from "../contract/workflow.js";
import type { Execution } from "../runners/runner.js";
import type { Authority } from "../runtime/authorize.js";
import type { Call } from "../runtime/call.js";
import { cancelledError } from "../runtime/running.js";
import { interpret } from "../workflow/interpreter.js";
import { beginRun, hideGranted } from "./begin.js";
import type { DurableRun } from "./durable-run.js";
import { EmbeddedEngine } from "./embedded-engine.js";
import { AwaitingConfirmation } from "./parking.js";

/** Only what can be called again as it was is checkpointed: an outermost workflow, and those that are its steps. */
function durableRunOf(call: Call, input: unknown): DurableRun | undefined {
  if (call.parent) return call.step?.nest && call.durable;
  if (call.dryRun || call.options.simulation) return undefined;
  hideGranted(call.host, call.authority as Authority);
  call.durable ??= beginRun(call, input);
  call.durable.attach(call);
  return call.durable;
}

/** A workflow's work, on the embedded engine unless the host or its step has another. */
export async function runSteps(call: Call, workflow: Workflow, execution: Execution): Promise<unknown> {
  const { input, limits } = execution;
  if (call.step?.runSteps) return call.step.runSteps(call, workflow, execution);
  const run = durableRunOf(call, input);
  if (run?.start.engine && call.host.engine) return call.host.engine.run(call, run);
  const wanted = new Cancellation();
  const sources = [call.cancellation, call.step?.nest?.ending];
  if (call.options.resume && !call.parent && run?.isCancelled) wanted.cancel(cancelledError());
  const engine = new EmbeddedEngine(call, workflow, execution, run, wanted);
  const stops = sources.map((each) => each?.watch((reason) => wanted.cancel(reason)));
  const expire = () => wanted.cancel(limitExceeded("timeout", limits));
  const timer = Number.isFinite(limits.timeout) ? setTimeout(expire, limits.timeout) : undefined;
  try {
    const conclusion = await interpret(workflow, input, engine).catch((error: unknown) => {
      if (error instanceof AwaitingConfirmation) (call.step ?? call).awaited = error.awaited;
      if (run && !call.parent) run.stateOnFailure = error instanceof AwaitingConfirmation ? "waiting" : "interrupted";
      for (const state of engine.states) if (state.status === "running") state.status = "cancelled";
      throw error;
    });
    if (run && !call.parent) run.stateOnFailure = "failed";
    if ("output" in conclusion) return conclusion.output;
    engine.ledger?.noteFailed(conclusion.unfinished);
    throw fromFailure(conclusion.error);
  } finally {
    clearTimeout(timer);
    for (const stop of stops) stop?.();
  }
}
