import type { Caller } from "../../callers/callers.js";
import { shareLooks } from "../../disk/fingerprints.js";

/** The requests that the event loop has read together. What is looked up for one, after all have arrived, holds for all. */
export interface Turn {
  callers: Map<string, Caller | undefined>;
}

let next: Promise<Turn> | undefined;

/** Settles once the event loop has read all the requests that are waiting. */
export function nextTurn(): Promise<Turn> {
  next ??= new Promise((resolve) => {
    let end: (() => void) | undefined;
    setImmediate(() => {
      [next, end] = [undefined, shareLooks()];
      resolve({ callers: new Map() });
    });
    setImmediate(() => end?.());
  });
  return next;
}
