import { limitExceeded } from "../contract/limits.js";
import type { Execution } from "./runner.js";

/** Enforces `limits.timeout` for a call that runs in the host, where no sandbox enforces it. */
export async function withinTimeout<Value>(
  { limits, cancellation }: Execution,
  work: () => Promise<Value>,
): Promise<Value> {
  const timer = Number.isFinite(limits.timeout)
    ? setTimeout(() => cancellation.cancel(limitExceeded("timeout", limits)), limits.timeout)
    : undefined;
  try {
    return await cancellation.race(work());
  } finally {
    clearTimeout(timer);
  }
}
