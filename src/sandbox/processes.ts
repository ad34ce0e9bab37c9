import { KB, MB } from "../contract/units.js";

/** A backstop for the moments between two looks of the meter. V8 alone reserves 560 MB that it never touches. */
export function dataLimitKb(memory: number): number {
  return Math.ceil((1024 * MB + 2 * memory) / KB);
}

/** A process that has just ended is no fault. */
export function killQuietly(pid: number, signal: NodeJS.Signals = "SIGKILL"): void {
  try {
    process.kill(pid, signal);
  } catch (error) {
    if (!["ESRCH", "EPERM"].includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
  }
}
