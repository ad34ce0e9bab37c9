// biome-ignore lint/suspicious/noControlCharactersInRegex: a colour code starts with ESC
const COLOUR = /\x1b\[[\d;]*m/g;

/** A cursor over a text's lines, without colours or line ends. Only the current line is held. */
export class Lines {
  /** `undefined` after the last line. */
  current: string | undefined;
  number = 0;
  readonly #text: string;
  readonly #hasColour: boolean;
  #next: number;

  constructor(text: string) {
    this.#text = text;
    this.#hasColour = text.includes("\x1b[");
    this.#next = text.startsWith("\ufeff") ? 1 : 0;
    this.advance();
  }

  advance(): void {
    const end = this.#endOfNext();
    this.current = this.#nextLine(end);
    this.#next = end + 1;
    this.number++;
  }

  peek(): string | undefined {
    return this.#nextLine(this.#endOfNext());
  }

  /** If the current line starts with `prefix`, advances and returns the rest of that line. */
  take(prefix: string): string | undefined {
    if (!this.current?.startsWith(prefix)) return undefined;
    const rest = this.current.slice(prefix.length);
    this.advance();
    return rest;
  }

  #endOfNext(): number {
    const end = this.#text.indexOf("\n", this.#next);
    return end < 0 ? this.#text.length : end;
  }

  #nextLine(end: number): string | undefined {
    if (this.#next >= this.#text.length) return undefined;
    const raw = this.#text.slice(this.#next, end);
    const line = this.#hasColour ? raw.replace(COLOUR, "") : raw;
    return line.charCodeAt(line.length - 1) === 13 ? line.slice(0, -1) : line;
  }
}
