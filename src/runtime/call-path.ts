import { Effects } from "../capabilities/effects.js";
import type { Cancellation } from "../contract/cancellation.js";
import { fromFailure, SkillcellError, toFailure } from "../contract/errors.js";
import { MAX_CALL_DEPTH } from "../contract/limits.js";
import type { Result } from "../contract/result.js";
import type { Program } from "../runners/runner.js";
import { checkRunnable } from "../runners/runners.js";
import { type Authority, authorize } from "./authorize.js";
import { Call } from "./call.js";
import { obtainConfirmation } from "./consent.js";
import type { Host } from "./host.js";
import type { CallOptions } from "./options.js";
import { prepare } from "./prepare.js";
import { checkTrusted, resolve, type Target, targetOf, verify } from "./resolution.js";
import { ResultCache } from "./result-cache.js";
import { checkInput, checkOutput } from "./values.js";

/** The one path of every call, from every door and at every depth. */
async function callPath(call: Call, given: unknown): Promise<unknown> {
  const { host } = call;
  call.setup = call.parent?.setup ?? (await host.setup());
  const resolution = await resolve(host, call.setup, call.reference, call.parent?.skill);
  const target = targetOf(resolution);
  call.skill = resolution.skill;
  call.run.skill = target.name;
  call.run.version = call.skill.contract.version;
  checkRunnable(target.action.body.kind);

  checkTrusted(call.setup, call.skill);
  const verified = await verify(host, resolution);
  const input = await checkInput(target, given, host.contentCache);
  const authority = await authorize(call, verified, target);
  call.authority = authority;
  if (target.action.confirm) await obtainConfirmation(call, target, authority, input);

  const env = environmentOf(target, authority);
  const { cacheMs } = target.action;
  const results =
    cacheMs === undefined || call.dryRun ? undefined : new ResultCache(call, authority, cacheMs, input, env);
  const effects = effectsOf(call, authority, results);
  try {
    const cached = await results?.find(effects);
    if (cached) call.run.cached = true;
    if (cached) return cached.output;
    const program = target.program ?? (await prepare(call, verified, target));
    call.slot = await host.admission.acquire(call.parent?.slot, call.cancellation);
    const returned = await execute(call, authority, program, effects, input, env);
    const output = await checkOutput(target, returned, authority.limits, host.contentCache);
    call.cancellation.throwIfCancelled();
    effects.commit();
    results?.store(output, effects);
    return output;
  } finally {
    if (call.parent && (effects.files || call.dependsOnNested || authority.variables.length > 0))
      call.parent.dependsOnNested = true;
  }
}

function environmentOf({ action }: Target, { variables }: Authority): Record<string, string> {
  if (variables.length === 0) return action.environment;
  const passed = variables.flatMap((name) =>
    typeof process.env[name] === "string" ? [[name, process.env[name]]] : [],
  );
  return { ...action.environment, ...Object.fromEntries(passed) };
}

function effectsOf(call: Call, { grant, limits }: Authority, results: ResultCache | undefined): Effects {
  const { host, setup, cancellation, skill, options, run, dryRun } = call;
  const cacheOwner = `${skill?.path}\n${host.workspace}\n${options.caller ?? ""}`;
  const nested = (reference: string, input: unknown) => callNested(call, reference, input);
  const scope = { grant, limits, cancellation, config: setup.config, cache: host.cache, cacheOwner, call: nested };
  return new Effects(scope, { skill: run.skill, dryRun, observations: results?.observations });
}

/** Holds the call's slot until all of its work has ended, the calls that it left running included. */
async function execute(
  call: Call,
  authority: Authority,
  program: Program,
  effects: Effects,
  input: unknown,
  env: Record<string, string>,
): Promise<unknown> {
  const { cancellation, log, progress, run: usage, options } = call;
  const { grant, limits, secrets, key } = authority;
  const run = { id: usage.id, traceId: usage.traceId, idempotencyKey: usage.id, dryRun: call.dryRun !== undefined };
  const sandboxKey = `${key}${run.dryRun}${options.caller ?? ""}`;
  const perform = (operation: string, args: Record<string, unknown>) => effects.perform(operation, args);
  try {
    cancellation.throwIfCancelled();
    return await program({
      input,
      run,
      grant,
      sandboxKey,
      env,
      secrets,
      limits,
      usage,
      cancellation,
      perform,
      log,
      progress,
    });
  } finally {
    effects.close();
    if (call.nested?.size) {
      for (const each of call.nested.keys())
        each.cancel(new SkillcellError("cancelled", "The calling skill has ended."));
      await Promise.all(call.nested.values());
    }
    if (call.slot) call.host.admission.release(call.slot);
  }
}

async function toResult(call: Call, input: unknown, among: Map<Cancellation, unknown>): Promise<Result> {
  const { run, dryRun } = call;
  const started = performance.now();
  const effects = dryRun && { effects: dryRun };
  try {
    return { ok: true, output: await callPath(call, input), run, ...effects };
  } catch (error) {
    return { ok: false, error: toFailure(error), run, ...effects };
  } finally {
    run.durationMs = Math.round((performance.now() - started) * 1000) / 1000;
    among.delete(call.cancellation);
  }
}

/** `among` holds the call while it runs, so that its owner can end it. */
function start(call: Call, input: unknown, among: Map<Cancellation, Promise<unknown>>): Promise<Result> {
  const result = toResult(call, input, among);
  among.set(call.cancellation, result);
  return result;
}

async function callNested(parent: Call, reference: string, input: unknown): Promise<unknown> {
  if (parent.depth >= MAX_CALL_DEPTH) {
    const details = { limit: "depth", allowed: MAX_CALL_DEPTH };
    throw new SkillcellError("resource_exhausted", `Calls may nest only ${MAX_CALL_DEPTH} deep.`, {
      hint: "Look for a skill that calls itself.",
      details,
    });
  }
  const call = new Call(parent.host, reference, parent.options, parent);
  const unwatch = parent.cancellation.watch((reason) => call.cancellation.cancel(reason));
  parent.nested ??= new Map();
  const result = await start(call, input, parent.nested);
  unwatch();
  if (result.ok) return result.output;
  throw fromFailure({ ...result.error, details: { skill: result.run.skill, ...result.error.details } });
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

/** Never rejects. */
export function runSkill(host: Host, reference: string, input: unknown, options: CallOptions): Promise<Result> {
  const call = new Call(host, reference, options);
  const refused = refusal(host, reference, options);
  if (refused) return Promise.resolve({ ok: false, error: toFailure(refused), run: call.run });
  const { signal } = options;
  if (!signal) return start(call, input, host.calls);
  const cancel = () => call.cancellation.cancel(new SkillcellError("cancelled", "The call was cancelled."));
  signal.addEventListener("abort", cancel);
  if (signal.aborted) cancel();
  return start(call, input, host.calls).finally(() => signal.removeEventListener("abort", cancel));
}
