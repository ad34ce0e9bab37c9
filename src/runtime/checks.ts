import { type Authority, authorize } from "./authorize.js";
import type { Call } from "./call.js";
import { checkCalledPath } from "../resolution/called-paths.js";
import { chargeCaller, checkCaller } from "./caller-checks.js";
import { chooseSide } from "./canary.js";
import { obtainConfirmation } from "./consent.js";
import { acceptCommand, isExec, resolveExec } from "./exec.js";
import { checkTrusted, type Resolution, resolve, type Target, targetOf, type Verified, verify } from "../resolution/resolver.js";
import { checkInput, copyInput } from "./values.js";

/** What a call names. A door that needs the contract before it has the input takes this step by itself first. */
export async function resolveCall(call: Call): Promise<Resolution> {
  call.setup = call.parent?.setup ?? (await call.host.setup());
  if (!call.parent && call.options.resume)
    return (await import("../durable/stored-resolution.js")).keptResolution(call, call.options.resume.start);
  if (call.parent && call.isPart) return (await import("./parts.js")).resolvePart(call.parent, call.reference);
  const { skill: caller, authority: above } = call.parent ?? {};
  if (caller && above) checkCalledPath(call.setup, caller, above, call.reference);
  const resolution = await resolve(call.host, call.setup, call.reference, caller ?? call.options.from);
  if (resolution.skill.contract.package?.isProbed !== false) return resolution;
  return (await import("./introduce.js")).introduce(call, resolution);
}

/** The version that will run, for a caller that may use it. A durable run keeps to those that it began with. */
export async function resolveForCaller(call: Call): Promise<Resolution> {
  call.host.history.checkRoom();
  checkCaller(call);
  const named = await resolveCall(call);
  const isOnTrial = named.skill.installation?.canary && !call.durable && !call.options.checkPinned && !call.isPart;
  // A command names the files at the install path, so `exec` never takes a version on trial.
  if (isExec(call, named)) call.resolution = await resolveExec(call, named);
  else call.resolution = isOnTrial ? await chooseSide(call, named) : named;
  call.identify(call.resolution.skill, targetOf(call.resolution));
  return call.resolution;
}

/** Its bytes, its signers, and a workflow's steps. */
export async function verifyCall(call: Call, resolution: Resolution, target: Target): Promise<Verified> {
  const verified = resolution.verified ?? (await verify(call.host, resolution));
  call.verified = verified;
  checkTrusted(call.setup, verified, call.parent?.verified);
  (call.durable ?? call.options).checkPinned?.(verified);
  if (target.action.body.kind === "workflow" && !call.isResumed)
    await (await import("../resolution/workflow-check.js")).checkBeforeRun(call, resolution.skill, target);
  return verified;
}

export function checkCallsInput(call: Call, target: Target, given: unknown): Promise<unknown> {
  const copy = copyInput(given);
  call.recording.setInput(copy.value, copy.size);
  return checkInput(target, copy, call.host.contentCache);
}

/** Its grant, a person's yes where one is needed, and its caller's quota. After this the call is accepted. */
export async function authorizeCall(
  call: Call,
  verified: Verified,
  target: Target,
  input: unknown,
): Promise<Authority> {
  const { parent, options } = call;
  const temporary = target.action === verified.exec ? acceptCommand(call, verified, input) : undefined;
  const authority = await authorize(call, verified, target, temporary);
  call.authority = authority;
  // A worker asks for its own skills.
  const asks = (target.action.confirm && verified.skill.scope !== "worker") || call.step?.needsYes;
  if (asks && !call.isResumed) {
    if (parent) parent.dependsOnNested = true;
    if (!options.simulation) await obtainConfirmation(call, target, authority, input);
  }
  if (!call.step?.begun) chargeCaller(call);
  if (!parent && options.writeAhead) call.recording.writeAhead();
  if (!parent) options.onAccepted?.();
  return authority;
}
