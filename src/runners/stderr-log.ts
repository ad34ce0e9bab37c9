import type { Execution } from "./runner.js";

const TAIL_LENGTH = 4000;
const LONGEST_LINE = 64 * 1024;

/** A program's standard error: a log entry for each line, and a tail for its failure. */
export class StderrLog {
  readonly #log: Execution["log"];
  #line = "";
  #tail = "";

  constructor(log: Execution["log"]) {
    this.#log = log;
  }

  readonly write = (text: string): void => {
    this.#tail = (this.#tail + text).slice(-TAIL_LENGTH);
    const lines = (this.#line + text).split(/\r?\n/);
    this.#line = lines.pop() ?? "";
    for (const message of lines) this.#log({ level: "info", message });
    if (this.#line.length > LONGEST_LINE) this.end();
  };

  /** Gives the tail. */
  end(): string {
    if (this.#line !== "") this.#log({ level: "info", message: this.#line });
    this.#line = "";
    return this.#tail.replace(/^[\udc00-\udfff]/, "").trim();
  }
}
