import type { Execution } from "./runner.js";

const LONGEST_LINE = 64 * 1024;

/** A program's standard error: a log entry for each line, and the whole text for its failure. The output limit bounds it. */
export class StderrLog {
  readonly #log: Execution["log"];
  #line = "";
  #whole = "";

  constructor(log: Execution["log"]) {
    this.#log = log;
  }

  readonly write = (text: string): void => {
    this.#whole += text;
    const lines = (this.#line + text).split(/\r?\n/);
    this.#line = lines.pop() ?? "";
    for (const message of lines) this.#log({ level: "info", message });
    if (this.#line.length > LONGEST_LINE) this.#endLine();
  };

  /** Gives the whole text, without the white space at its end. */
  end(): string {
    this.#endLine();
    return this.#whole.trimEnd();
  }

  #endLine(): void {
    if (this.#line !== "") this.#log({ level: "info", message: this.#line });
    this.#line = "";
  }
}
