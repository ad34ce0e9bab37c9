import { type Context, createContext, Script } from "node:vm";
import { systemCode } from "./errors.js";

let runner: { script: Script; context: Context } | undefined;

/**
 * Runs trusted code on untrusted data, such as a regular expression, and stops it after `ms`. Returns `undefined` if it
 * was stopped. Each use costs about 0.1 ms.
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

/** The error comes from the `vm` context, so `instanceof Object` is false for it until it is copied. */
function isTimeout(error: unknown): boolean {
  return systemCode({ ...(error as object) }) === "ERR_SCRIPT_EXECUTION_TIMEOUT";
}
