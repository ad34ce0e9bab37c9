import { type Context, createContext, Script } from "node:vm";
import { systemCode } from "./errors.js";

let runner: { script: Script; context: Context } | undefined;

/**
 * Runs our own code on a stranger's data, such as a regular expression, and stops it after `ms`.
 * Gives nothing if it was stopped. Each use costs about 0.1 ms.
 */
export function withinTime<Value>(ms: number, work: () => Value): { value: Value } | undefined {
  runner ??= { script: new Script("work()"), context: createContext() };
  runner.context.work = work;
  try {
    return { value: runner.script.runInContext(runner.context, { timeout: Math.ceil(ms) }) as Value };
  } catch (error) {
    if (isTimeout(error)) return undefined;
    throw error;
  } finally {
    runner.context.work = undefined;
  }
}

/** The error is made in the other context, so it is no instance of our `Object`. */
function isTimeout(error: unknown): boolean {
  return systemCode({ ...(error as object) }) === "ERR_SCRIPT_EXECUTION_TIMEOUT";
}
