import type { Memory } from "./memory.js";
import type { Session } from "./session.js";
import type { Descriptors } from "./wasip1/descriptors.js";

/** What the imports of one module's instance work on. */
export interface Process {
  session: Session;
  memory: Memory;
  descriptors: Descriptors;
}

/** A host function for a module. 32-bit arguments arrive unsigned. Only an `async` function may wait for the host. */
export type Import = (process: Process, ...args: never[]) => unknown;
