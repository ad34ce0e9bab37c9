import { fromFailure, SkillcellError, toFailure } from "../contract/errors.js";
import type { Delivery, Fleet, RemoteCall } from "../contract/fleet.js";
import { portableDenials } from "../policy/authority.js";
import { takeUploads } from "../transfer/path-fields.js";
import type { Call } from "./call.js";
import { pathFields } from "./input-files.js";
import { outputsOf, returnsFiles } from "./output-files.js";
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

function remoteCallOf(call: Call, accepted: Accepted): RemoteCall {
  const { account, setup, verified, target, authority } = accepted;
  const { uploads } = authority.grant;
  const { input, files } = uploads
    ? takeUploads(accepted.input, pathFields(accepted), uploads)
    : { input: accepted.input, files: [] };
  const { options, depth, idempotencyKey, traceparent, cancellation } = call;
  const ceiling = setup.config.policy.ceilings.timeout ?? Number.POSITIVE_INFINITY;
  return {
    skill: verified.skill,
    action: target.action,
    input,
    uploads: files,
    receiveFile: returnsFiles(call) ? (file, read) => outputsOf(call).receive(file, read) : undefined,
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
function noteDelivery(call: Call, { run, worker, effects = [], filesLeftOut = 0 }: Delivery): void {
  if (returnsFiles(call)) call.tree.filesLeftOut += filesLeftOut;
  const { version, cpuMs, peakMemoryKb, cached, unsandboxed } = run;
  Object.assign(call.run, { cpuMs, peakMemoryKb }, version && { version }, cached && { cached });
  if (unsandboxed) call.run.unsandboxed = true;
  if (run.simulated) call.recording.isSimulated = true;
  for (const effect of effects) call.mode.planned?.push(effect);
  call.recording.cost += worker.cost;
  call.recording.notes = { worker: { id: worker.id, host: worker.host, run: run.id, digest: worker.digest } };
}
