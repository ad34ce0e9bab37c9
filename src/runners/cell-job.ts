import type { Cancellation } from "../contract/cancellation.js";
import { SkillcellError } from "../contract/errors.js";
import type { Limits } from "../contract/limits.js";
import type { CellJob } from "../sandbox/cell/cell-call.js";
import type { Execution } from "./runner.js";

export function cellJob(execution: Execution, code: string, action: string | undefined): CellJob {
  const { input, env, secrets, run, limits, usage, cancellation, perform, log, progress } = execution;
  const { tape, playback, timeZone, whileWaiting, inspectPort } = execution.cell;
  const message = { action, input, env, secrets, run, outputLimit: limits.output, playback };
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
