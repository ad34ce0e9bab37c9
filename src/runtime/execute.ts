import { messageOf, SkillcellError } from "../contract/errors.js";
import type { ExecOutput } from "../contract/exec.js";
import type { Tape } from "../contract/messages.js";
import { isFilePermission, type PermissionKind } from "../contract/permission.js";
import { isInside } from "../disk/paths.js";
import { targetsOf } from "../policy/grant.js";
import type { Execution, Program, Sessions } from "../runners/runner.js";
import { namedPaths } from "../sandbox/jail/files/named-paths.js";
import type { Call } from "./call.js";
import { isFromNetwork } from "./caller-checks.js";
import { checkExitStatus } from "./exec.js";
import { isUnsandboxed, jailFor } from "./prepare.js";
import type { Ready, Started } from "./stages.js";
import { type Copy, checkOutput } from "./values.js";

/** The result of an earlier call, where the manifest's `cache` allows it and the files that it read are unchanged. */
export async function findCached(call: Call, { results, effects }: Ready): Promise<Copy | undefined> {
  const cached = await results?.find(effects);
  if (cached) call.run.cached = true;
  return cached && { value: cached.output, size: Number.POSITIVE_INFINITY };
}

/** Waits for a concurrency slot. The call's time limit counts from then. */
export async function start(call: Call, ready: Ready): Promise<Started> {
  const slot = await call.host.admission.acquire(call.above?.slot ?? call.options.lender, call.cancellation);
  const deadline = Math.min(call.outerDeadline, performance.now() + ready.authority.limits.timeout);
  return call.advance({ hasStarted: true, slot, deadline, ...ready });
}

/** Thrown in place of a `conflict`, for a call that may run again. Its changes have been discarded. */
export class LostRace extends Error {}

/** Whether a call whose commit failed did nothing but lose a race for a file, so that running it again repeats no effect. */
function hasOnlyLostRace(call: Call, { effects }: Started, error: unknown): boolean {
  const isConflict = error instanceof SkillcellError && error.code === "conflict";
  const hasActed = call.recording.trail.hasActed || call.nested.hasActed;
  return isConflict && !hasActed && effects.usedChanges?.direct.length === 0;
}

/** The permissions with which a call can have an effect that a second run would repeat. */
const ACTING: PermissionKind[] = ["network", "service", "skill", "llm"];

/**
 * A call that has had an effect cannot run again after it loses a race for a file. So where a served call could have one, it first
 * waits for the skill's other calls whose input names the same writable file. Returns a key for each such file.
 */
export function filesToWaitFor(call: Call, { target, verified, authority: { grant }, input }: Ready): string[] {
  if (call.parent || !isFromNetwork(call) || !call.mode.isLive) return [];
  const roots = targetsOf(grant, "fs-write");
  if (roots.length === 0 || !grant.permissions.some(({ kind }) => ACTING.includes(kind))) return [];
  // A workflow repeats its own steps, and commands run side by side as in a shell.
  if (target.action.body.kind === "workflow" || target.action === verified.exec) return [];
  return namedPaths(input, grant.cwd, "whole")
    .filter(({ named, real }) => /\.[a-z]\w*$/i.test(named) && roots.some((root) => isInside(root, real)))
    .map(({ real }) => `${verified.skill.path}\n${real}`);
}

/** Runs the program, checks its output and lands its changes to files. After a failure, the changes are held instead. */
export async function executeAndCommit(
  call: Call,
  started: Started,
  program: Program,
  mayRepeat: boolean,
): Promise<Copy> {
  const { setup, target, verified, authority, effects } = started;
  const preview = call.mode.isPreview ? program.preview : undefined;
  const mayWrite = authority.grant.permissions.some(({ kind }) => kind === "fs-write");
  let isLanding = false;
  if (mayWrite) call.host.writers.enter(call, authority.writesDirectly);
  try {
    const returned = await execute(call, started, preview ?? program);
    if (preview) return { value: null, size: "null".length };
    const output = await checkOutput(setup.caches, call.host.contentCache, target, returned, authority.limits);
    const landing = commit(call, started, output.value);
    isLanding = true;
    if (landing) await landing;
    if (target.action === verified.exec) checkExitStatus(call, output.value as ExecOutput);
    return output;
  } catch (error) {
    if (mayRepeat && isLanding && hasOnlyLostRace(call, started, error)) throw new LostRace();
    throw await holdChanges(call, started, error);
  } finally {
    if (mayWrite) call.host.writers.leave(call);
    effects.usedChanges?.discard();
  }
}

/** Holds the call's slot until all of its work has ended, including the nested calls that it left running. */
async function execute(call: Call, started: Started, program: Program): Promise<unknown> {
  const { recording, privacy } = call;
  const { effects, target, verified, authority } = started;
  const timer = call.step?.startClock(call.cancellation);
  try {
    call.cancellation.throwIfCancelled();
    if (program.isJailed) noteJailed(call, started);
    const hasNoJournal = program.isJailed || call.options.relayed || target.action.body.kind === "workflow";
    const journal = hasNoJournal ? undefined : recording.startJournal();
    if (journal) effects.keepJournal(journal);
    if (call.mode.isLive && !call.isResumed && !call.isPart) recording.cost += verified.skill.contract.cost ?? 0;
    const learning = privacy.learnSecretFiles(authority.grant, program.isJailed === true);
    if (learning) await started.cancellation.race(learning);
    recording.returned = await program(executionOf(call, started, journal));
    return recording.returned;
  } finally {
    if (timer) clearTimeout(timer);
    const closing = effects.close();
    const cancelling = call.nested.cancelAll();
    if (cancelling) await cancelling;
    if (closing) await closing;
    call.host.admission.release(started.slot);
  }
}

/** Returns a promise only where files have to land, which keeps a call without writes from waiting. */
function commit(call: Call, started: Started, output: unknown): Promise<void> | undefined {
  const { effects, results } = started;
  started.cancellation.throwIfCancelled();
  // A routine request to an MCP server is not put on record only because the server could have written.
  const isIdle = call.options.relayed?.isRoutine === true && effects.usedChanges?.stage.isEmpty === true;
  if (effects.files === "writes" && !call.mode.isDryRun && !isIdle)
    call.recording.writeAhead({ type: "commit", target: "", startMs: call.recording.trail.elapsedMs });
  const finish = () => {
    effects.commit();
    // A call that wrote files must run each time, and what a nested call saw cannot be checked again from here.
    if (results && effects.files !== "writes" && !call.nested.preventsCaching && !call.privacy.secretReads)
      results.store(output, call.host.history.redactor);
  };
  return effects.usedChanges?.land().then(finish) ?? void finish();
}

/** Keeps a failed call's changes for `runs apply`. Returns the error to report. */
async function holdChanges(call: Call, { effects }: Started, error: unknown): Promise<unknown> {
  try {
    return (await effects.usedChanges?.hold(error)) ?? error;
  } catch (problem) {
    call.log({ level: "warn", message: `The call's changes could not be held: ${messageOf(problem)}` });
    return error;
  }
}

/** The host cannot see what a program reads, so the result of a program with any access to files is never reused. */
function noteJailed(call: Call, { verified, authority, effects }: Started): void {
  if (call.mode.simulation?.answer || call.inspectPort !== undefined) {
    throw new SkillcellError(
      "incompatible",
      `\`${call.run.skill}\` runs in a jail, which has no journal and takes no debugger.`,
      { hint: "Only a skill in a cell can be replayed exactly, or inspected." },
    );
  }
  if (isUnsandboxed(call, verified)) call.run.unsandboxed = true;
  if (call.run.unsandboxed || authority.grant.permissions.some(isFilePermission)) effects.files = "writes";
}

/** No call follows that of `skillcell run`, and a call that is recorded on request should have each request in its journal. */
function sessionsOf({ mode, options, parent }: Call, { effects }: Started): Sessions | undefined {
  if (!mode.isLive && !mode.simulation?.wasInSession) return undefined;
  const isAlone = mode.isLive && !parent && (options.door === "cli" || options.record === true);
  return { areKept: !isAlone, run: (work) => effects.asSessionCall(work) };
}

/** All that a runner gets of a call. The execution mode becomes plain settings here, so that no runner depends on it. */
function executionOf(call: Call, started: Started, tape: Tape | undefined): Execution {
  const { run, options, recording, idempotencyKey } = call;
  const { isDryRun, simulation } = call.mode;
  const { target, verified, authority, effects } = started;
  const { grant } = authority;
  const hasNoJail = isUnsandboxed(call, verified);
  const callerKey = `${isDryRun}${hasNoJail}${options.caller ?? ""}`;
  const isRoutine = options.relayed?.isRoutine === true;
  // A routine request is recorded only if it turns out to have an effect.
  let isOnRecord = isRoutine;
  const execution: Execution = {
    input: started.input,
    run: simulation?.run ?? { id: run.id, traceId: run.traceId, idempotencyKey, dryRun: isDryRun },
    grant,
    sandboxKey: authority.key + callerKey,
    callerKey,
    env: started.env,
    secrets: authority.secrets,
    limits: started.limits,
    usage: run,
    cancellation: started.cancellation,
    perform: call.privacy.watching(effects.perform, grant),
    carryOut: effects.carryOut,
    sessions: () => sessionsOf(call, started),
    jailEffects: effects,
    changes: effects.changes,
    discardsWrites: isDryRun,
    blocked: effects.blocked,
    beforeProgram() {
      const mayWrite = hasNoJail || (!isDryRun && grant.permissions.some(({ kind }) => kind === "fs-write"));
      if (mayWrite && !isOnRecord) recording.trail.begin({ type: "program", target: run.skill }, true);
      isOnRecord = true;
    },
    caller: options.caller,
    attachment: options.exec,
    relayed: options.relayed,
    isRoutine,
    onlyLists: options.onlyLists === true,
    noteRestart(message) {
      call.outermost.run.restarted = message;
      call.log({ level: "warn", message });
    },
    jail: () => jailFor(call, verified, target.action),
    log: call.log,
    progress: call.progress,
    runSteps: async (workflow) =>
      (await import("../durable/run-steps.js")).runSteps(call, started, workflow, execution),
    cell: {
      tape,
      playback: simulation?.playback,
      timeZone: simulation && (simulation.timeZone ?? "UTC"),
      whileWaiting: recording.hashInput,
      inspectPort: call.inspectPort,
    },
    traffic: recording.trail.traffic,
    traceparent: call.traceparent,
  };
  return execution;
}
