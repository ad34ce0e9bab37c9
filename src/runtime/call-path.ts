import { isRestricted, ownResult } from "../callers/own-level.js";
import { fromFailure, SkillcellError, toFailure } from "../contract/errors.js";
import type { ExecOutput } from "../contract/exec.js";
import { limitExceeded, MAX_CALL_DEPTH } from "../contract/limits.js";
import type { Result } from "../contract/result.js";
import { allowedSkill } from "../policy/skill-access.js";
import { park } from "../storage/parked-table.js";
import type { Authority } from "./authorize.js";
import { Call } from "./call.js";
import { authorizeCall, checkCallsInput, resolveForCaller, verifyCall } from "./checks.js";
import { forClient, isRemote, settleCaller } from "./caller-checks.js";
import { judgeCanary } from "./canary.js";
import { checkExitStatus } from "./exec.js";
import type { Host } from "./host.js";
import type { CallOptions } from "./options.js";
import { prepare } from "./prepare.js";
import { sendToWorker } from "./remote-call.js";
import { targetOf } from "../resolution/resolver.js";
import { Run } from "./execute.js";
import { cancelledError } from "./running.js";
import type { StepCall } from "../durable/step-call.js";
import { type Copy, checkOutput } from "./values.js";

const MAX_REFUSALS = 20;

/** The one path of every call, from every door and at every depth. */
async function callPath(call: Call, given: unknown): Promise<Copy> {
  const resolution = await resolveForCaller(call);
  const target = targetOf(resolution);
  const verified = await verifyCall(call, resolution, target);
  const input = await checkCallsInput(call, target, given);
  const authority = await authorizeCall(call, verified, target, input);
  if (verified.skill.scope === "worker") return sendToWorker(call, target, authority, input);

  const run = new Run(call, verified, target, authority, input, callNested);
  const cached = run.results && (await run.findCached(run.results));
  if (cached) return cached;
  const program = target.program ?? (await prepare(call, verified, target));
  await run.admit();
  try {
    const returned = await run.execute(program);
    if (call.dryRun && program.hasNoDryOutput) return { value: null, size: 4 };
    const output = await checkOutput(target, returned, authority.limits, call.host.contentCache);
    const landing = run.commit(output.value);
    if (landing) await landing;
    if (target.action === verified.exec) checkExitStatus(call, output.value as ExecOutput);
    return output;
  } catch (error) {
    throw await run.holdChanges(error);
  } finally {
    run.effects.usedChanges?.discard();
  }
}

/** The last step, which every call takes however it ended: its record. */
async function toResult(call: Call, input: unknown, among: Map<Call, unknown>): Promise<Result> {
  const { run, dryRun, recording } = call;
  let outcome: Parameters<typeof recording.finish>[0];
  try {
    const { value, size } = await callPath(call, input);
    outcome = { output: value, size };
  } catch (error) {
    const failure = call.privacy.forResult(forClient(call, toFailure(error)));
    const awaited = (call.options.park || call.durable) && failure.code === "confirmation_required" && call.awaited;
    outcome = { error: awaited ? park(call, input, awaited, failure) : failure };
  }
  settleCaller(call);
  run.durationMs = call.step?.begun ? Date.now() - recording.startedAt : recording.trail.elapsedMs;
  recording.finish(outcome);
  if (!call.parent) call.durable?.release("error" in outcome ? outcome.error : undefined);
  if (call.canary && "error" in outcome) await judgeCanary(call, call.canary);
  among.delete(call);
  for (const refusal of recording.trail.refused ?? [])
    call.outermost.refused = [...(call.outermost.refused ?? []), { skill: run.skill, ...refusal }].slice(
      0,
      MAX_REFUSALS,
    );
  const result: Result =
    "error" in outcome ? { ok: false, error: outcome.error, run } : { ok: true, output: outcome.output, run };
  if (call.refused && !isRemote(call)) run.refused = call.privacy.hide(call.refused);
  if (dryRun) result.effects = call.privacy.hide(dryRun);
  return !call.parent && isRestricted(call.account) ? ownResult(result) : result;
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
  step?: StepCall,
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
  if (!result.ok || call.dependsOnTheMachine) parent.dependsOnNested = true;
  const hasActed = call.hasActedBelow || call.recording.trail.hasActed;
  parent.hasActedBelow ||= hasActed;
  if (result.ok) return result.output;
  const { code, details } = result.error;
  // A workflow repeats by itself a call that lost a race for a file, and did nothing else.
  const repeat = code === "conflict" && details.held !== undefined && { canRepeat: !hasActed };
  throw fromFailure({ ...result.error, details: { skill: result.run.skill, ...details, ...repeat } });
}

/** A step of an authorized workflow whose other steps run elsewhere. */
export function callStep(parent: Call, skill: string, input: unknown, step: StepCall): Promise<unknown> {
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
