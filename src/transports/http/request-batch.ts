import type { Caller } from "../../callers/callers.js";
import type { CheckBatch } from "../../disk/fingerprints.js";

/** The requests that one tick of the event loop has read. What is looked up for one, after all have arrived, holds for all. */
export interface RequestBatch {
  callers: Map<string, Caller | undefined>;
}

/** Returns a function whose promise settles once the event loop has read all the requests that are waiting. */
export function requestBatcher(checks: CheckBatch): () => Promise<RequestBatch> {
  let next: Promise<RequestBatch> | undefined;
  return () => {
    next ??= new Promise((resolve) => {
      setImmediate(() => {
        next = undefined;
        checks.begin();
        resolve({ callers: new Map() });
      });
      setImmediate(() => checks.end());
    });
    return next;
  };
}
