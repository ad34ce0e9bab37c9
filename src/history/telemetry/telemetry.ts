import { Worker } from "node:worker_threads";
import { builtFile } from "../../disk/installation.js";
import type { HistoryEntry } from "../chain.js";

/** How long `close` waits for the exporter to load, and then for the collector. */
const WAIT_MS = { loading: 5000, sending: 500 };
/** While this many batches wait for the exporter, further ones are dropped. */
const MAX_WAITING = 100;

export type Signal = "traces" | "metrics";
export type ToExporter = Omit<HistoryEntry, "payload">[] | "close";
export type FromExporter = "taken" | "closing" | "closed" | { error: string };

/** Sends finished runs to a collector from a worker thread, so that a slow or failing exporter cannot affect a call. */
export class Telemetry {
  readonly #worker: Worker;
  #waiting = 0;
  #hasEnded = false;

  constructor(signals: Signal[], onError: (message: string) => void) {
    this.#worker = new Worker(builtFile("telemetry.cjs"), { workerData: signals, execArgv: [] });
    this.#worker
      .on("message", (message: FromExporter) => {
        if (message === "taken") this.#waiting--;
        else if (typeof message === "object") onError(message.error);
      })
      .on("error", (error) => onError(`Telemetry has stopped: ${error.message}`))
      .on("exit", () => (this.#hasEnded = true))
      .unref();
  }

  send(entries: HistoryEntry[]): void {
    if (this.#waiting >= MAX_WAITING) return;
    this.#waiting++;
    this.#worker.postMessage(entries.map(({ payload: _payload, ...entry }) => entry) satisfies ToExporter);
  }

  async close(): Promise<void> {
    if (this.#hasEnded) return;
    let timer: NodeJS.Timeout | undefined;
    await new Promise<unknown>((resolve) => {
      timer = setTimeout(resolve, WAIT_MS.loading);
      this.#worker.on("exit", resolve).on("message", (message: FromExporter) => {
        if (message === "closed") resolve(undefined);
        if (message !== "closing") return;
        clearTimeout(timer);
        timer = setTimeout(resolve, WAIT_MS.sending);
      });
      this.#worker.postMessage("close" satisfies ToExporter);
    });
    clearTimeout(timer);
    await this.#worker.terminate();
  }
}
