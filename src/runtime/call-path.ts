import { fromFailure, SkillcellError, toFailure } from "../contract/errors.js";
import { limitExceeded, MAX_CALL_DEPTH } from "../contract/limits.js";
import type { Result } from "../contract/result.js";
import { allowedSkill } from "../policy/skill-access.js";
import { type Authority, authorize } from "./authorize.js";
import { Call } from "./call.js";
import { checkCalledPath } from "./called-paths.js";
import { chargeCaller, checkCaller, forClient, settleCaller } from "./callers/gate.js";
import { chooseSide, judgeCanary } from "./canary.js";
import { obtainConfirmation } from "./consent.js";
import { sendToWorker } from "./errand.js";
import type { Host } from "./host.js";
import type { CallOptions } from "./options.js";
import { park } from "./parked.js";
import { prepare } from "./prepare.js";
import { checkTrusted, type Resolution, resolve, targetOf, verify } from "./resolution.js";
import { Run } from "./run.js";
import { cancelledError } from "./running.js";
import { type Copy, checkInput, checkOutput, copyInput } from "./values.js";
import type { Step } from "./workflow/step.js";

/** What a call names. A door that needs the contract before it has the input takes this step by itself first. */
export async function resolveCall(call: Call): Promise<Resolution> {
  call.setup = call.parent?.setup ?? (await call.host.setup());
  if (!call.parent && call.options.resume)
    return (await import("./workflow/kept.js")).keptResolution(call, call.options.resume.start);
  if (call.parent && call.isPart) return (await import("./parts.js")).resolvePart(call.parent, call.reference);
  const { skill: caller, authority: above } = call.parent ?? {};
  if (caller && above) checkCalledPath(call.setup, caller, above, call.reference);
  const resolution = await resolve(call.host, call.setup, call.reference, caller ?? call.options.from);
  if (resolution.skill.contract.package?.isProbed !== false) return resolution;
  return (await import("./introduce.js")).introduce(call, resolution);
}

/** The one path of every call, from every door and at every depth. */
async function callPath(call: Call, given: unknown): Promise<Copy> {
  const { host, recording } = call;
  host.history.checkRoom();
  checkCaller(call);
  let resolution = await resolveCall(call);
  // A durable run keeps to the versions that it began with.
  if (resolution.skill.installation?.canary && !call.durable && !call.options.checkPinned && !call.isPart)
    resolution = await chooseSide(call, resolution);
  call.resolution = resolution;
  const target = targetOf(resolution);
  call.identify(resolution.skill, target);

  const verified = await verify(host, resolution);
  call.verified = verified;
  checkTrusted(call.setup, verified, call.parent?.verified);
  (call.durable ?? call.options).checkPinned?.(verified);
  if (target.action.body.kind === "workflow" && !call.isResumed)
    await (await import("./workflow/static-check.js")).checkBeforeRun(call, resolution.skill, target);
  const copy = copyInput(given);
  recording.setInput(copy.value, copy.size);
  const input = await checkInput(target, copy, host.contentCache);
  const authority = await authorize(call, verified, target);
  call.authority = authority;
  const isElsewhere = resolution.skill.scope === "worker";
  const needsYes = ((target.action.confirm && !isElsewhere) || call.step?.needsYes) && !call.isResumed;
  if (needsYes && !call.options.standIn) await obtainConfirmation(call, target, authority, input);
  if (!call.step?.begun) chargeCaller(call);
  if (!call.parent && call.options.writeAhead) recording.writeAhead();
  if (!call.parent) call.options.onAccepted?.();
  if (isElsewhere) return sendToWorker(call, target, authority, input);

  const run = new Run(call, verified, target, authority, input, callNested);
  try {
    const cached = await run.results?.find(run.effects);
    if (cached) call.run.cached = true;
    if (cached) return { value: cached.output, size: Number.POSITIVE_INFINITY };
    const program = target.program ?? (await prepare(call, verified, target));
    call.slot = await host.admission.acquire(call.parent?.slot ?? call.options.lender, call.cancellation);
    call.deadline = Math.min(call.deadline, performance.now() + authority.limits.timeout);
    recording.returned = await run.execute(program);
    if (call.dryRun && program.hasNoDryOutput) return { value: null, size: 4 };
    const output = await checkOutput(target, recording.returned, authority.limits, host.contentCache);
    run.commit(output.value);
    return output;
  } finally {
    if (call.parent && (run.dependsOnTheMachine || needsYes)) call.parent.dependsOnNested = true;
  }
}

/** The last step, which every call takes however it ended: its record. */
async function toResult(call: Call, input: unknown, among: Map<Call, unknown>): Promise<Result> {
  const { run, dryRun, recording, host } = call;
  let outcome: Parameters<typeof recording.finish>[0];
  try {
    const { value, size } = await callPath(call, input);
    outcome = { output: value, size };
  } catch (error) {
    const failure = host.history.redactor.clipped(forClient(call, toFailure(error)));
    const awaited = (call.options.park || call.durable) && failure.code === "confirmation_required" && call.awaited;
    outcome = { error: awaited ? park(call, input, awaited, failure) : failure };
  }
  settleCaller(call);
  run.durationMs = call.step?.begun ? Date.now() - recording.startedAt : recording.trail.elapsedMs;
  recording.finish(outcome);
  if (!call.parent) call.durable?.release("error" in outcome ? outcome.error : undefined);
  if (call.canary && "error" in outcome) await judgeCanary(call, call.canary);
  among.delete(call);
  const result: Result =
    "error" in outcome ? { ok: false, error: outcome.error, run } : { ok: true, output: outcome.output, run };
  if (dryRun) result.effects = host.history.redactor.value(dryRun);
  return result;
}

/** `among` holds the call while it runs, so that its owner can end it. */
function start(call: Call, input: unknown, among: Map<Call, Promise<unknown>>): Promise<Result> {
  const result = toResult(call, input, among);
  among.set(call, result);
  return result;
}

async function callNested(
  parent: Call,
  reference: string,
  input: unknown,
  step?: Step,
  timeoutMs?: number,
): Promise<unknown> {
  if (parent.depth >= MAX_CALL_DEPTH) {
    parent.dependsOnNested = true;
    const details = { limit: "depth", allowed: MAX_CALL_DEPTH };
    throw new SkillcellError("resource_exhausted", `Calls may nest only ${MAX_CALL_DEPTH} deep.`, {
      hint: "Look for a skill that calls itself.",
      details,
    });
  }
  const call = new Call(parent.host, reference, parent.options, parent, step);
  const unwatch = (step ?? parent.cancellation).watch((reason) => call.cancellation.cancel(reason));
  parent.nested ??= new Map();
  const end = () => call.cancellation.cancel(limitExceeded("timeout", { timeout: timeoutMs }));
  const timer = timeoutMs === undefined ? undefined : setTimeout(end, timeoutMs);
  const result = await start(call, input, parent.nested);
  clearTimeout(timer);
  unwatch();
  if (result.ok) return result.output;
  parent.dependsOnNested = true;
  throw fromFailure({ ...result.error, details: { skill: result.run.skill, ...result.error.details } });
}

/** A step of an authorized workflow whose other steps run elsewhere. */
export function callStep(parent: Call, skill: string, input: unknown, step: Step): Promise<unknown> {
  return callNested(parent, allowedSkill((parent.authority as Authority).grant, skill), input, step);
}

function refusal(
  host: Host,
  reference: unknown,
  { allow = [], deny = [], caller = "", signal }: CallOptions,
): SkillcellError | undefined {
  const isTexts = (list: unknown) => Array.isArray(list) && list.every((item) => typeof item === "string");
  if (host.isClosed) return new SkillcellError("usage", "The runtime is closed.");
  if (typeof reference !== "string" || typeof caller !== "string")
    return new SkillcellError("usage", "The skill and the caller are named by strings.");
  if (signal && !(signal instanceof EventTarget))
    return new SkillcellError("usage", "`signal` must be an `AbortSignal`.");
  return isTexts(allow) && isTexts(deny)
    ? undefined
    : new SkillcellError("usage", "`allow` and `deny` are arrays of permissions.");
}

/** Starts an outermost call that a door has made, and so can name and cancel. It never rejects. */
export function startCall(call: Call, input: unknown): Promise<Result> {
  const { host, reference, options } = call;
  const refused = refusal(host, reference, options);
  if (refused) return Promise.resolve({ ok: false, error: toFailure(refused), run: call.run });
  const { signal } = options;
  if (!signal) return start(call, input, host.calls);
  const cancel = () => call.cancellation.cancel(cancelledError());
  signal.addEventListener("abort", cancel);
  if (signal.aborted) cancel();
  return start(call, input, host.calls).finally(() => signal.removeEventListener("abort", cancel));
}

export function runSkill(host: Host, reference: string, input: unknown, options: CallOptions): Promise<Result> {
  return startCall(new Call(host, reference, options), input);
}
