import { SkillcellError } from "../../../contract/errors.js";
import { authorize } from "../../../runtime/authorize.js";
import { Call } from "../../../runtime/call.js";
import { resolveCall } from "../../../runtime/checks.js";
import { isFreeToLoad } from "../../../resolution/called-paths.js";
import type { Host } from "../../../runtime/host.js";
import type { CallOptions } from "../../../runtime/options.js";
import { checkTrusted, type Resolution, targetOf, type Verified, verify } from "../../../resolution/resolver.js";
import type { Frame, Pin, RunSettings } from "../messages.js";
import { firstDifference, pinsOf } from "../pins.js";

/** This worker does not have the code that a run keeps to. Another may. */
export class CodeMismatch extends SkillcellError {
  constructor(skill: string) {
    super("integrity", `A worker does not have \`${skill}\` as it was when this run began.`, {
      hint: "A run keeps to the code that it began with. Start a worker that has that code, or cancel the run.",
    });
  }
}

async function identify(call: Call): Promise<void> {
  call.resolution = await resolveCall(call);
  call.identify(call.resolution.skill, targetOf(call.resolution));
  call.verified = await verify(call.host, call.resolution);
}

async function admit(call: Call): Promise<void> {
  const verified = call.verified as Verified;
  checkTrusted(call.setup, verified, call.parent?.verified);
  call.authority = await authorize(call, verified, targetOf(call.resolution as Resolution));
}

function frameCall(host: Host, frame: Frame | RunSettings, options: CallOptions, parent?: Call): Call {
  const call = new Call(host, frame.reference, options, parent);
  if ("id" in frame) call.run.id = frame.id;
  call.isElsewhere = true;
  return call;
}

/** Stands for a run's outermost call on this worker. It is resolved, verified and authorized anew for each step. */
export async function outermostOf(host: Host, terms: RunSettings, options: CallOptions): Promise<[Call, Pin[]]> {
  const call = frameCall(host, terms, options);
  if (!isFreeToLoad(await host.setup(), { path: host.workspace }, terms.reference))
    throw new SkillcellError("not_found", "A worker runs a workflow by its name, or by a path within its workspace.");
  await identify(call).catch((error: unknown) => {
    const isAbsent = error instanceof SkillcellError && ["not_found", "invalid_manifest"].includes(error.code);
    throw isAbsent && !error.details.disabled ? new CodeMismatch(terms.reference) : error;
  });
  const pins = await pinsOf(call);
  const other = terms.pins && firstDifference(pins, terms.pins);
  if (other) throw new CodeMismatch(other);
  await admit(call);
  return [call, pins];
}

/** The same for the workflows under it. Gives the innermost. */
export async function innermostOf(outermost: Call, frames: Frame[]): Promise<Call> {
  let call = outermost;
  for (const frame of frames) {
    call = frameCall(call.host, frame, call.options, call);
    await identify(call);
    await admit(call);
  }
  return call;
}
