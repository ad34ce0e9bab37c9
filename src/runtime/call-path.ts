import { isRestricted, ownResult } from "../callers/restricted-view.js";
import { cancelledError, type Failure, fromFailure, SkillcellError, toFailure } from "../contract/errors.js";
import { limitExceeded, MAX_CALL_DEPTH } from "../contract/limits.js";
import type { Result } from "../contract/result.js";
import type { StepCall } from "../durable/step-call.js";
import { allowedSkill } from "../policy/skill-access.js";
import type { Program } from "../runners/runner.js";
import { type AwaitedConfirmation, callIdOf, type ParkedCall, storeParked } from "../storage/parked-table.js";
import { acceptCall } from "./accept.js";
import { Call, type Position } from "./call.js";
import { forClient, isFromNetwork, settleCaller } from "./caller-checks.js";
import { judgeCanary } from "./canary.js";
import { checkCall } from "./checks.js";
import { openEffects } from "./effect-scope.js";
import { executeAndCommit, filesToWaitFor, findCached, LostRace, start } from "./execute.js";
import type { Host } from "./host.js";
import type { CallOptions } from "./options.js";
import { finishFiles, hasFiles } from "./output-files.js";
import { prepare } from "./prepare.js";
import { sendToWorker } from "./remote-call.js";
import { resolveForCaller } from "./resolve.js";
import type { RunningCall } from "./running.js";
import type { Accepted, Ready } from "./stages.js";
import type { Copy } from "./values.js";

const MAX_REPEATS = 4;

/** The one path of every call, from every transport and at every depth. */
async function callPath(call: Call, input: unknown): Promise<Copy> {
  const resolved = await resolveForCaller(call);
  const authorized = await checkCall(call, resolved, { input });
  const accepted = await acceptCall(call, authorized);
  if (accepted.verified.skill.scope === "worker") return sendToWorker(call, accepted);

  const ready = openEffects(call, accepted, callNested);
  const cached = ready.results && (await findCached(call, ready));
  if (cached) return cached;
  const program = await prepare(call, ready);
  const files = filesToWaitFor(call, ready);
  if (files.length === 0) return executeOrRepeat(call, accepted, ready, program);
  return call.host.writers.inOrder(files, call.cancellation, () => executeOrRepeat(call, accepted, ready, program));
}

async function executeOrRepeat(call: Call, accepted: Accepted, ready: Ready, program: Program): Promise<Copy> {
  const mayRepeat = !call.parent && isFromNetwork(call);
  const repeating = mayRepeat && call.host.writers.endOf(accepted.verified.skill.path);
  if (repeating) await call.cancellation.race(repeating);
  const started = await start(call, ready);
  try {
    return await executeAndCommit(call, started, program, mayRepeat);
  } catch (error) {
    if (error instanceof LostRace) return repeat(call, accepted, program);
    throw error;
  }
}

/**
 * Runs a call again that only lost a race for a file. Callers share the workspace without knowing of each other, and two that
 * write `chart.png` at once must each get their own. Repeats run one at a time, so that they do not race each other again.
 * The skill's new calls wait for the repeats that are queued, or a stream of quick calls could beat a slow one each time.
 */
function repeat(call: Call, accepted: Accepted, program: Program): Promise<Copy> {
  return call.host.writers.inOrder(["repeat", accepted.verified.skill.path], call.cancellation, async () => {
    for (let repeats = 1; ; repeats++) {
      call.log({ level: "info", message: "Something else changed a file that this call writes, so it runs again." });
      call.recording.cost = 0;
      const started = await start(call, openEffects(call, accepted, callNested));
      try {
        return await executeAndCommit(call, started, program, repeats < MAX_REPEATS);
      } catch (error) {
        if (!(error instanceof LostRace)) throw error;
      }
    }
  });
}

/** Takes a call along the path, and records it however it ends. `running` holds the call meanwhile. It never rejects. */
async function runAndRecord(call: Call, input: unknown, running: Map<RunningCall, unknown>): Promise<Result> {
  const { run, recording, tree } = call;
  let outcome: Parameters<typeof recording.finish>[0];
  try {
    const { value, size } = await callPath(call, input);
    outcome = { output: value, size };
  } catch (error) {
    const failure = call.privacy.forResult(forClient(call, toFailure(error)));
    const mayPark = !call.parent && (call.options.park || tree.durable) && failure.code === "confirmation_required";
    outcome = { error: mayPark && tree.awaited ? park(call, input, tree.awaited, failure) : failure };
  }
  const files = hasFiles(call) ? finishFiles(call, outcome) : undefined;
  settleCaller(call);
  run.durationMs = call.keptStart === undefined ? recording.trail.elapsedMs : Date.now() - call.keptStart;
  recording.finish(outcome);
  if (!call.parent) tree.durable?.release("error" in outcome ? outcome.error : undefined);
  const { setup, canary } = call.reached;
  if (setup && canary && "error" in outcome) await judgeCanary(call, setup, canary);
  running.delete(call);
  return files ? { ...resultOf(call, outcome), ...files } : resultOf(call, outcome);
}

function resultOf(call: Call, outcome: { output: unknown } | { error: Failure }): Result {
  const { run, tree, mode, privacy } = call;
  for (const refusal of call.recording.trail.refused ?? []) tree.addRefusal(run.skill, refusal);
  const result: Result =
    "error" in outcome ? { ok: false, error: outcome.error, run } : { ok: true, output: outcome.output, run };
  if (mode.planned) result.effects = privacy.hide(mode.planned);
  if (call.parent) return result;
  if (tree.refused && !isFromNetwork(call)) run.refused = privacy.hide(tree.refused);
  return isRestricted(call.reached.account) ? ownResult(result) : result;
}

/** Stores a call that waits for a confirmation. Returns its failure, with the commands that confirm or drop it. */
function park(call: Call, input: unknown, awaited: AwaitedConfirmation, failure: Failure): Failure {
  const { host, run, reference, options, idempotencyKey, tree } = call;
  const { caller = "", door = "api", dryRun, deny } = options;
  // A durable run goes on from its checkpoints. Any other call starts again.
  const again = tree.durable
    ? { input: null, confirmed: [] }
    : { input: tree.inputWithFiles ?? input, confirmed: tree.confirmed };
  const hasContinued = Boolean(options.confirmed || options.resume);
  const parked = host.history.redactor.value<ParkedCall>({
    ...{ id: run.id, caller, workspace: host.workspace, parkedAt: new Date().toISOString(), door, reference },
    ...{
      ...again,
      cwd: call.cwd,
      dryRun,
      deny,
      idempotencyKey,
      awaited,
      hasContinued,
      hidden: host.history.redactor.names,
    },
  });
  try {
    storeParked(host.database, { ...parked, uploads: tree.uploads });
  } catch (error) {
    return toFailure(error);
  }
  const words = tree.durable?.commandArguments ?? run.id;
  const which = hasContinued ? ` --call ${callIdOf(parked)}` : "";
  return {
    ...failure,
    hint: `It is parked. A person can run \`skillcell runs confirm ${words}${which}\`, or drop it with \`skillcell runs cancel ${words}\`.`,
    details: { ...failure.details, runId: run.id, call: callIdOf(parked) },
  };
}

function launch(call: Call, input: unknown, running: Map<RunningCall, Promise<unknown>>): Promise<Result> {
  const result = runAndRecord(call, input, running);
  running.set(call, result);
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
    parent.nested.preventCaching();
    throw new SkillcellError("resource_exhausted", `Calls may nest only ${MAX_CALL_DEPTH} deep.`, {
      hint: "Look for a skill that calls itself.",
      details: { limit: "depth", allowed: MAX_CALL_DEPTH },
    });
  }
  const call = new Call(parent.host, reference, parent.options, { parent, step });
  const unwatch = (step ?? parent.cancellation).watch((reason) => call.cancellation.cancel(reason));
  const expire = () => call.cancellation.cancel(limitExceeded("timeout", { timeout: timeoutMs }));
  const timer = timeoutMs === undefined ? undefined : setTimeout(expire, timeoutMs);
  const result = await launch(call, input, parent.nested.running);
  clearTimeout(timer);
  unwatch();
  const { effects, authority } = call.reached;
  if (!result.ok || effects?.files || authority?.variables.length || call.nested.preventsCaching)
    parent.nested.preventCaching();
  const hasActed = call.nested.hasActed || call.recording.trail.hasActed;
  if (hasActed) parent.nested.noteActed();
  if (result.ok) return result.output;
  const { code, details } = result.error;
  // A workflow repeats by itself a call that lost a race for a file, and did nothing else.
  const repeat = code === "conflict" && details.held !== undefined && { canRepeat: !hasActed };
  throw fromFailure({ ...result.error, details: { skill: result.run.skill, ...details, ...repeat } });
}

/** Runs one step of an authorized workflow whose interpreter is on another machine. */
export function callStep(parent: Call, skill: string, input: unknown, step: StepCall): Promise<unknown> {
  return callNested(parent, allowedSkill(parent.authorized.authority.grant, skill), input, step);
}

function misuseOf({ host, reference, options }: Call): SkillcellError | undefined {
  const { allow = [], deny = [], caller = "", signal } = options;
  const isStrings = (list: unknown) => Array.isArray(list) && list.every((item) => typeof item === "string");
  if (host.isClosed) return new SkillcellError("usage", "The runtime is closed.");
  if (typeof reference !== "string" || typeof caller !== "string")
    return new SkillcellError("usage", "The skill and the caller are named by strings.");
  if (signal && !(signal instanceof EventTarget))
    return new SkillcellError("usage", "`signal` must be an `AbortSignal`.");
  return isStrings(allow) && isStrings(deny)
    ? undefined
    : new SkillcellError("usage", "`allow` and `deny` are arrays of permissions.");
}

/** Makes an outermost call without starting it, for a transport that must first know its id or be able to cancel it. */
export function createCall(host: Host, reference: string, options: CallOptions, step?: StepCall): Call {
  return new Call(host, reference, options, { step });
}

/** Makes a call that stands for a workflow which another process runs and records. It is checked here, and never started. */
export function createPlaceholderCall(host: Host, reference: string, options: CallOptions, position: Position): Call {
  const call = new Call(host, reference, options, position);
  call.recording.leaveToOtherProcess();
  return call;
}

/** Starts a call from `createCall`. It never rejects. */
export function startCall(call: Call, input: unknown): Promise<Result> {
  const misuse = misuseOf(call);
  if (misuse) call.options.received?.discard();
  if (misuse) return Promise.resolve({ ok: false, error: toFailure(misuse), run: call.run });
  const { signal } = call.options;
  if (!signal) return launch(call, input, call.host.calls);
  const cancel = () => call.cancellation.cancel(cancelledError());
  signal.addEventListener("abort", cancel);
  if (signal.aborted) cancel();
  return launch(call, input, call.host.calls).finally(() => signal.removeEventListener("abort", cancel));
}

/** Calls a skill, by name or by path. A failure is a result, so this never rejects. */
export function runSkill(host: Host, reference: string, input: unknown, options: CallOptions): Promise<Result> {
  return startCall(createCall(host, reference, options), input);
}
