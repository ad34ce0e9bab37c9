import { setImmediate as yieldToLoop } from "node:timers/promises";

const SLICE_MS = 4;

/** Makes a long walk yield to the event loop, so that a server's other calls keep running. */
export class TimeSlices {
  #until = performance.now() + SLICE_MS;

  get isDue(): boolean {
    return performance.now() > this.#until;
  }

  async pause(): Promise<void> {
    await yieldToLoop();
    this.#until = performance.now() + SLICE_MS;
  }
}
