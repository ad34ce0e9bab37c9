import type { CellJob } from "../sandbox/cell-call.js";
import type { Execution } from "./runner.js";

export function cellJob(execution: Execution, code: string, action: string | undefined): CellJob {
  const { input, env, secrets, run, limits, usage, cancellation, perform, log, progress } = execution;
  const message = { action, input, env, secrets, run, outputLimit: limits.output };
  return { code, message, limits, usage, cancellation, perform, log, progress };
}
