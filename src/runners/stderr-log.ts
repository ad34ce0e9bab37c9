import type { Execution } from "./runner.js";

const LONGEST_LINE = 64 * 1024;

/**
 * Logs each line of a program's standard error, and collects the whole text for an error report. The output limit
 * bounds the text.
 */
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

  /** Logs any unfinished line, and returns the whole text without trailing white space. */
  end(): string {
    this.#endLine();
    return this.#whole.trimEnd();
  }

  #endLine(): void {
    if (this.#line !== "") this.#log({ level: "info", message: this.#line });
    this.#line = "";
  }
}
