import type { CellJob } from "../sandbox/cell-call.js";
import type { Execution } from "./runner.js";

export function cellJob(execution: Execution, code: string, action: string | undefined): CellJob {
  const {
    input,
    env,
    secrets,
    run,
    playback,
    limits,
    usage,
    cancellation,
    perform,
    log,
    progress,
    tape,
    whileWaiting,
    inspectPort,
  } = execution;
  const message = { action, input, env, secrets, run, outputLimit: limits.output, playback };
  return { code, message, limits, usage, cancellation, perform, log, progress, tape, whileWaiting, inspectPort };
}
