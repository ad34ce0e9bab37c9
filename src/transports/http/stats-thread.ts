import { Worker } from "node:worker_threads";
import type { Caller } from "../../callers/callers.js";
import { type Failure, fromFailure, SkillcellError, toFailure } from "../../contract/errors.js";
import { builtFile } from "../../disk/installation.js";
import type { Grouping } from "../../history/stats.js";
import type { Filter } from "../../storage/history-search.js";

const MOST_WAITING = 200;

export interface StatsQuestion {
  filter: Filter;
  by: Grouping;
  hasProfile: boolean;
  /** Absent for the operator. */
  account: Caller | undefined;
}

export type StatsAnswer = { json: string } | { failure: Failure };

/** Works out statistics on a thread with its own connection to the database, so that other requests never wait for them. */
export class StatsThread {
  readonly #home: string;
  /** The thread answers in the order in which it was asked. */
  readonly #waiting: ((answer: StatsAnswer) => void)[] = [];
  #worker: Worker | undefined;

  constructor(home: string) {
    this.#home = home;
  }

  /** Returns the body of the response. The thread starts with the first question. */
  async ask(question: StatsQuestion): Promise<string> {
    if (this.#waiting.length >= MOST_WAITING)
      throw new SkillcellError("unavailable", "Too many requests for statistics are waiting.", { retryable: true });
    this.#worker ??= this.#start();
    this.#worker.postMessage(question);
    const answer = await new Promise<StatsAnswer>((resolve) => this.#waiting.push(resolve));
    if ("failure" in answer) throw fromFailure(answer.failure);
    return answer.json;
  }

  #start(): Worker {
    let reason = "";
    const worker = new Worker(builtFile("stats.js"), { workerData: this.#home, execArgv: [] })
      .on("message", (answer: StatsAnswer) => this.#waiting.shift()?.(answer))
      .on("error", ({ message }) => (reason = message))
      .on("exit", () => {
        this.#worker = undefined;
        const error = new SkillcellError("unavailable", `Statistics have stopped. ${reason}`.trim(), {
          retryable: true,
        });
        for (const resolve of this.#waiting.splice(0)) resolve({ failure: toFailure(error) });
      });
    worker.unref();
    return worker;
  }
}
