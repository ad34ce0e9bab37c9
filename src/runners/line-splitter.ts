import { StringDecoder } from "node:string_decoder";

/** Splits a program's UTF-8 output into lines, across chunk boundaries. */
export class LineSplitter {
  readonly #decoder = new StringDecoder();
  #rest = "";

  get isMidLine(): boolean {
    return this.#rest !== "";
  }

  /** Returns the lines that this chunk completes. */
  push(chunk: Buffer): string[] {
    const lines = this.#decoder.write(chunk).split("\n");
    lines[0] = this.#rest + lines[0];
    this.#rest = lines.pop() as string;
    return lines;
  }
}
