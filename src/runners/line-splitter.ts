import { StringDecoder } from "node:string_decoder";

/** Parts a program's UTF-8 output into lines, wherever its chunks end. */
export class LineSplitter {
  readonly #decoder = new StringDecoder();
  #rest = "";

  get isMidLine(): boolean {
    return this.#rest !== "";
  }

  /** Gives the lines that this chunk ends. */
  push(chunk: Buffer): string[] {
    const lines = this.#decoder.write(chunk).split("\n");
    lines[0] = this.#rest + lines[0];
    this.#rest = lines.pop() as string;
    return lines;
  }
}
