import { KB, MB } from "../contract/units.js";

/**
 * Returns the value for `ulimit -d`, which bounds memory between two samples. V8 alone reserves 560 MB that it never
 * touches.
 */
export function dataLimitKb(memory: number): number {
  return Math.ceil((1024 * MB + 2 * memory) / KB);
}

/** Sends a signal, and ignores the error for a process that has just ended. */
export function killQuietly(pid: number, signal: NodeJS.Signals = "SIGKILL"): void {
  try {
    process.kill(pid, signal);
  } catch (error) {
    if (!["ESRCH", "EPERM"].includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
  }
}
