import { Cancellation } from "../contract/cancellation.js";
import { installPathOf, isMcp } from "../contract/contract.js";
import type { Refusal } from "../contract/result.js";
import { StepCall } from "../durable/step-call.js";
import { Effects } from "../effects/effects.js";
import { secretValues } from "../effects/net/secrets.js";
import { Logins } from "../policy/logins.js";
import { baseMountsOf } from "../runners/jail-request.js";
import type { Call } from "./call.js";
import { isFromNetwork } from "./caller-checks.js";
import { CallsModelUse } from "./model-use.js";
import { keeperOf, knowsSecrets } from "./output-files.js";
import { jailFor } from "./prepare.js";
import { skillOffers } from "./resolve.js";
import { ResultCache } from "./result-cache.js";
import type { Accepted, Ready } from "./stages.js";

/** A call that waits at a breakpoint has no limits on time. */
const UNTIMED = { cpu: Number.POSITIVE_INFINITY, timeout: Number.POSITIVE_INFINITY, requestTimeout: undefined };

/** Takes a nested call through the call path. Returns its output, or throws its error. */
export type CallNested = (
  parent: Call,
  reference: string,
  input: unknown,
  step?: StepCall,
  timeoutMs?: number,
) => Promise<unknown>;

/** Sets up what an accepted call works with: its variables, its cached result, and the `Effects` that check each request. */
export function openEffects(call: Call, accepted: Accepted, callNested: CallNested): Ready {
  const { host, options, mode, run, log } = call;
  const { setup, target, verified, authority, input } = accepted;
  const { grant } = authority;
  const { trail } = call.recording;
  const cancellation = target.action.body.kind === "workflow" ? new Cancellation() : call.cancellation;
  const limits = options.inspectPort === undefined ? authority.limits : { ...authority.limits, ...UNTIMED };
  const env = environmentOf(call, accepted);
  const results = resultCacheOf(call, accepted, env);
  const scope = {
    grant,
    limits,
    cancellation,
    usage: run,
    isDryRun: mode.isDryRun,
    isMocked: mode.simulation !== undefined,
    traffic: trail.traffic,
    traceparent: call.traceparent,
    holdsHidden: (text: string) => host.history.redactor.holds(text),
    hide: host.history.redactor.text,
    log,
    config: setup.config,
    cache: host.cache,
    cacheOwner: `${verified.skill.path}\n${call.cwd}\n${options.caller ?? ""}`,
    changes: {
      home: host.home,
      skill: verified.skill.contract.name,
      isRemote: isFromNetwork(call),
      trail,
      input,
      // A routine request to an MCP server, such as a listing, must not queue behind other programs that write.
      isDirect: authority.writesDirectly || options.relayed?.isRoutine === true,
      isCommand: target.action === verified.exec,
      author: () => ({
        runs: lineageOf(call).map((each) => each.run.id),
        workspace: grant.workspace,
        hadSecrets: authority.variables.length > 0 || knowsSecrets(call),
      }),
      // Commands run side by side, as in a shell. A nested call must not wait for a lock that its caller holds.
      locksFiles: () => target.action !== verified.exec && countDirectWriters(call) === 1,
      stagesAbove: () =>
        call.parent && !mode.isDryRun
          ? lineageOf(call.parent).flatMap(({ reached }) => reached.effects?.usedChanges?.stage ?? [])
          : [],
      knowsSecrets: () => knowsSecrets(call),
      keeper: () => keeperOf(call),
    },
    blocked:
      isFromNetwork(call) || mode.simulation
        ? undefined
        : { input, refuse: (refusal: Refusal) => trail.refuse(refusal) },
    jailSetup: {
      jail: () => jailFor(call, verified, target.action),
      baseMounts: baseMountsOf(verified),
      env,
      contentCache: host.contentCache,
    },
    call: (reference: string, given: unknown, { step, timeoutMs }: { step?: unknown; timeoutMs?: number }) =>
      callNested(call, reference, given, step instanceof StepCall ? step : undefined, timeoutMs),
    describe: (reference: string) => skillOffers(call, reference),
    models: new CallsModelUse(call, results && target.action.cacheMs),
    services: {
      added: host.services,
      call: { skill: run.skill, runId: run.id, caller: options.caller, idempotencyKey: call.idempotencyKey },
    },
  };
  const effects = new Effects(scope, { skill: run.skill, mode, observations: results?.observations, trail });
  return call.advance({ effects, results, env, limits, cancellation, ...accepted });
}

/** The variables that the skill gets. Their values are hidden in every record from here on. */
function environmentOf(
  { mode, host, recording, options }: Call,
  { target, authority }: Accepted,
): Record<string, string> {
  const { environment } = target.action;
  if (authority.variables.length === 0) return environment;
  const source = mode.simulation?.env ?? (options.env ? { ...process.env, ...options.env } : process.env);
  recording.variables = authority.variables.filter((name) => typeof source[name] === "string");
  for (const name of recording.variables) host.history.redactor.add(name, options.env?.[name] ?? process.env[name]);
  return { ...environment, ...Object.fromEntries(recording.variables.map((name) => [name, source[name] as string])) };
}

/** A result that one account's login gave must not be reused after a logout, or for another account. */
function loginOf({ host }: Call, { target: { action }, verified }: Accepted): string[] {
  if (!isMcp(action.body) || action.body.url === undefined) return [];
  return [new Logins(host.home, installPathOf(verified.skill)).read(new URL(action.body.url).href)?.id ?? ""];
}

function resultCacheOf(call: Call, accepted: Accepted, env: Record<string, string>): ResultCache | undefined {
  const { cacheMs } = accepted.target.action;
  const { caller, model, record } = call.options;
  if (cacheMs === undefined || !call.mode.isLive || record || call.inspectPort !== undefined || call.isResumed)
    return undefined;
  const { key, reach, grant } = accepted.authority;
  if (grant.uploads) return undefined;
  const { config } = accepted.setup;
  const [secrets, models, { timeZone }] = [secretValues(grant, config), [model, config.models], call.host.cells];
  return new ResultCache(call.host.cache, cacheMs, [
    key,
    reach,
    caller,
    env,
    secrets,
    models,
    timeZone,
    accepted.input,
    ...loginOf(call, accepted),
  ]);
}

const lineageOf = (call: Call): Call[] => (call.parent ? [...lineageOf(call.parent), call] : [call]);

function countDirectWriters(call: Call): number {
  return lineageOf(call).reduce((count, { reached }) => count + (reached.effects?.usedChanges?.direct.length ?? 0), 0);
}
