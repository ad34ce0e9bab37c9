import { ApplicationFailure, Context } from "@temporalio/activity";
import { type Client, WorkflowNotFoundError } from "@temporalio/client";
import { Cancellation } from "../../../contract/cancellation.js";
import { cancelledError, SkillcellError, toFailure } from "../../../contract/errors.js";
import type { Call, Host } from "../../../runtime/index.js";
import { type Activities, FORMAT, MOST_REFUSALS, REFUSAL, type StepAnswer, type StepRequest } from "../messages.js";
import { CodeMismatch } from "./frames.js";
import { HostedStep } from "./step.js";

/** A cancellation comes as the reply to a heartbeat, so this is also how soon one is seen. */
export const HEARTBEAT_MS = 500;

/**
 * Whether to stop waiting for a worker with the right code. Only a run that has not begun, or is already failing, gives
 * up.
 */
function mayGiveUp({ above, attempt, closing }: StepRequest): boolean {
  return closing ? "error" in closing.outcome : above.length === 0 || attempt.role === "undo";
}

async function answer(host: Host, request: StepRequest, cancellation: Cancellation): Promise<StepAnswer> {
  let outermost: Call | undefined;
  const answering = new HostedStep(host, request, cancellation).answer((call) => {
    outermost = call;
    host.calls.set(call, Promise.allSettled([answering]));
    call.cancellation.watch((reason) => cancellation.cancel(reason));
  });
  try {
    return await answering;
  } catch (error) {
    const failure = host.history.redactor.clipped(toFailure(error));
    const isFinal = mayGiveUp(request) && Context.current().info.attempt >= MOST_REFUSALS;
    if (error instanceof CodeMismatch && !isFinal)
      throw ApplicationFailure.retryable(failure.message, REFUSAL, failure);
    return { error: failure };
  } finally {
    if (outermost) host.calls.delete(outermost);
  }
}

async function step(host: Host, request: StepRequest): Promise<StepAnswer> {
  if (request.terms.format > FORMAT)
    throw ApplicationFailure.retryable("A newer version of Skillcell started this run.");
  const context = Context.current();
  const cancellation = new Cancellation();
  const asked = cancelledError();
  const lost = () => new SkillcellError("unavailable", "Temporal has taken this step from the worker.");
  context.cancellationSignal.addEventListener("abort", () => {
    // A worker that drains lets its steps go on.
    const { cancelRequested, workerShutdown } = context.cancellationDetails ?? {};
    if (cancelRequested || !workerShutdown) cancellation.cancel(cancelRequested ? asked : lost());
  });
  const beating = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
  const given = await answer(host, request, cancellation).finally(() => clearInterval(beating));
  const { reason } = cancellation;
  // A step that was interrupted by anything but its own run has no outcome, so Temporal retries it on another worker.
  if (reason && reason !== asked && "error" in given) throw ApplicationFailure.retryable(reason.message, "Interrupted");
  return given;
}

export function activitiesOf(host: Host, client: Client): Activities {
  return {
    step: (request) => step(host, request),
    async isOpen(workflowId) {
      try {
        return (await client.workflow.getHandle(workflowId).describe()).status.name === "RUNNING";
      } catch (error) {
        if (error instanceof WorkflowNotFoundError) return false;
        throw error;
      }
    },
  };
}
