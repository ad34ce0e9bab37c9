import { relative } from "node:path";
import { fromFailure, SkillcellError, toFailure } from "../contract/errors.js";
import type { Delivery, Fleet, RemoteCall } from "../contract/fleet.js";
import { formatPermission, isFilePermission, type Permission } from "../contract/permission.js";
import { isInside } from "../disk/paths.js";
import type { Authority } from "./authorize.js";
import type { Call } from "./call.js";
import type { Resolution, Target } from "../resolution/resolver.js";
import type { Copy } from "./values.js";

/** A path in this workspace means the same path in the worker's. */
export function portable(denial: Permission, workspace: string): string {
  const { kind, target } = denial;
  const isWithin = isFilePermission(denial) && target !== undefined && isInside(workspace, target);
  return formatPermission(isWithin ? { kind, target: `./${relative(workspace, target)}` } : denial);
}

function remoteCallOf(
  call: Call,
  { skill }: Resolution,
  { action }: Target,
  { grant }: Authority,
  input: unknown,
): RemoteCall {
  const { options, depth, idempotencyKey, traceparent, cancellation, setup } = call;
  const ceiling = setup.config.policy.ceilings.timeout ?? Number.POSITIVE_INFINITY;
  return {
    skill,
    action,
    input,
    depth,
    idempotencyKey,
    traceparent,
    cancellation,
    caller: options.caller || undefined,
    isCounted: call.account !== undefined,
    deadline: Math.min(call.deadline, performance.now() + ceiling),
    deny: grant.denials.map((denial) => portable(denial, grant.workspace)),
    dryRun: call.dryRun !== undefined,
    record: options.record === true,
    traceId: call.run.traceId,
    onLog: call.log,
    onProgress: call.progress,
  };
}

function takeIn(call: Call, { run, worker, effects = [] }: Delivery): void {
  const { version, cpuMs, peakMemoryKb, cached, unsandboxed } = run;
  Object.assign(call.run, { cpuMs, peakMemoryKb }, version && { version }, cached && { cached });
  if (unsandboxed) call.run.unsandboxed = true;
  if (run.simulated) call.recording.isSimulated = true;
  if (!worker.started) call.slot = undefined;
  for (const effect of effects) call.dryRun?.push(effect);
  call.recording.cost += worker.cost;
  call.recording.notes = { worker: { id: worker.id, host: worker.host, run: run.id, digest: worker.digest } };
}

/** The rest of the call path, for a skill that a worker serves. The call takes the whole path again there. */
export async function sendToWorker(call: Call, target: Target, authority: Authority, input: unknown): Promise<Copy> {
  if (call.options.simulation)
    throw new SkillcellError("incompatible", `\`${target.name}\` runs on a worker, which has its journal.`, {
      hint: "Replay or test it on the worker's machine.",
    });
  call.cancellation.throwIfCancelled();
  if (call.parent) call.parent.dependsOnNested = true;
  // Its turn is the worker's to give, and takes none of this machine's.
  call.slot = { isLent: false };
  let delivery: Delivery;
  try {
    const remoteCall = remoteCallOf(call, call.resolution as Resolution, target, authority, input);
    delivery = await (call.host.fleet as Fleet).send(remoteCall);
  } catch (error) {
    if (toFailure(error).details.outcome !== "unknown") call.slot = undefined;
    throw error;
  }
  takeIn(call, delivery);
  if (!delivery.ok) throw fromFailure(delivery.error);
  return { value: delivery.output, size: Number.POSITIVE_INFINITY };
}
