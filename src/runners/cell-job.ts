import type { Cancellation } from "../contract/cancellation.js";
import { SkillcellError } from "../contract/errors.js";
import type { Limits } from "../contract/limits.js";
import type { PermissionKind } from "../contract/permission.js";
import type { CellJob } from "../sandbox/cell/cell-call.js";
import type { Execution } from "./runner.js";

/** A longer timer is nearly always a deadline that was not cleared, and no pause before more work. */
const MAX_LINGER_MS = 1000;
/** The permissions with which un-awaited work has an effect to lose. */
const ACTING = new Set<PermissionKind>(["fs-write", "network", "service", "skill", "exec"]);

export function cellJob(execution: Execution, code: string, action: string | undefined): CellJob {
  const { input, env, secrets, run, limits, usage, cancellation, perform, log, progress } = execution;
  const { tape, playback, timeZone, whileWaiting, inspectPort } = execution.cell;
  const canAct = execution.grant.permissions.some(({ kind }) => ACTING.has(kind));
  const lingerMs = canAct ? Math.min(MAX_LINGER_MS, limits.timeout / 4) : undefined;
  const message = { action, input, env, secrets, run, outputLimit: limits.output, lingerMs, playback };
  return {
    code,
    message,
    limits,
    usage,
    cancellation,
    perform,
    log,
    progress,
    tape,
    whileWaiting,
    inspectPort,
    timeZone,
  };
}

/** Builds a job that runs Skillcell's own code in a cell, with every effect denied. */
export function ownJob(code: string, input: unknown, limits: Limits, cancellation: Cancellation): CellJob {
  const run = { id: "", traceId: "", idempotencyKey: "", dryRun: false };
  return {
    code,
    message: { input, env: {}, secrets: {}, run, outputLimit: limits.output },
    limits,
    usage: { cpuMs: 0, peakMemoryKb: 0 },
    cancellation,
    perform: () => Promise.reject(new SkillcellError("permission_denied", "This cell has no permissions.")),
    log: () => undefined,
    progress: () => undefined,
  };
}
