import { fromFailure, SkillcellError, toFailure } from "../contract/errors.js";
import type { Delivery, Fleet, RemoteCall } from "../contract/fleet.js";
import { portableDenials } from "../policy/authority.js";
import type { Call } from "./call.js";
import type { Accepted } from "./stages.js";
import type { Copy } from "./values.js";

/**
 * The rest of the call path for a skill that a worker serves. The call takes the whole path again there, and uses a concurrency
 * slot on the worker, not on this host.
 */
export async function sendToWorker(call: Call, accepted: Accepted): Promise<Copy> {
  if (call.mode.simulation)
    throw new SkillcellError("incompatible", `\`${accepted.target.name}\` runs on a worker, which has its journal.`, {
      hint: "Replay or test it on the worker's machine.",
    });
  call.cancellation.throwIfCancelled();
  call.parent?.nested.preventCaching();
  // The work counts as started until it is known that no worker began it.
  call.advance({ ...accepted, hasStarted: true });
  let delivery: Delivery;
  try {
    delivery = await (call.host.fleet as Fleet).send(remoteCallOf(call, accepted));
  } catch (error) {
    if (toFailure(error).details.outcome !== "unknown") call.advance(accepted);
    throw error;
  }
  if (!delivery.worker.started) call.advance(accepted);
  noteDelivery(call, delivery);
  if (!delivery.ok) throw fromFailure(delivery.error);
  return { value: delivery.output, size: Number.POSITIVE_INFINITY };
}

function remoteCallOf(call: Call, { account, setup, verified, target, authority, input }: Accepted): RemoteCall {
  const { options, depth, idempotencyKey, traceparent, cancellation } = call;
  const ceiling = setup.config.policy.ceilings.timeout ?? Number.POSITIVE_INFINITY;
  return {
    skill: verified.skill,
    action: target.action,
    input,
    depth,
    idempotencyKey,
    traceparent,
    cancellation,
    caller: options.caller || undefined,
    isCounted: account !== undefined,
    deadline: Math.min(call.outerDeadline, performance.now() + ceiling),
    deny: portableDenials(authority),
    dryRun: call.mode.isDryRun,
    record: options.record === true,
    traceId: call.run.traceId,
    onLog: call.log,
    onProgress: call.progress,
  };
}

/** Copies what the worker reports into this host's result and record. */
function noteDelivery(call: Call, { run, worker, effects = [] }: Delivery): void {
  const { version, cpuMs, peakMemoryKb, cached, unsandboxed } = run;
  Object.assign(call.run, { cpuMs, peakMemoryKb }, version && { version }, cached && { cached });
  if (unsandboxed) call.run.unsandboxed = true;
  if (run.simulated) call.recording.isSimulated = true;
  for (const effect of effects) call.mode.planned?.push(effect);
  call.recording.cost += worker.cost;
  call.recording.notes = { worker: { id: worker.id, host: worker.host, run: run.id, digest: worker.digest } };
}
