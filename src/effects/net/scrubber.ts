import { spellingsOf } from "../../contract/spellings.js";

/** Replaces secret values with their placeholders, in text or in a stream of bytes. */
export class Scrubber {
  /**
   * Sorted longest first, so that a value contained in a longer one does not leave the rest of the longer one visible.
   */
  #pairs: [value: string, placeholder: string][] = [];
  #heldBack = "";

  constructor(pairs: [value: string, placeholder: string][]) {
    this.add(pairs);
  }

  add(pairs: [value: string, placeholder: string][]): void {
    const spelled = pairs.flatMap(([value, placeholder]) =>
      [value, ...spellingsOf(value)].map((each): [string, string] => [each, placeholder]),
    );
    this.#pairs = [...new Map([...this.#pairs, ...spelled])].sort(([a], [b]) => b.length - a.length);
  }

  get isIdle(): boolean {
    return this.#pairs.length === 0;
  }

  text(text: string): string {
    return this.#pairs.reduce((result, [value, placeholder]) => result.replaceAll(value, () => placeholder), text);
  }

  /** Holds back an ending that could be the start of a value, until the next chunk or the end. Values are ASCII. */
  chunk(bytes: Uint8Array): Uint8Array {
    if (this.isIdle) return bytes;
    const text = this.text(this.#heldBack + Buffer.from(bytes).toString("latin1"));
    let heldLength = Math.min(text.length, this.#pairs[0]?.[0].length ?? 0);
    while (heldLength > 0 && !this.#pairs.some(([value]) => value.startsWith(text.slice(-heldLength)))) heldLength--;
    this.#heldBack = text.slice(text.length - heldLength);
    return Buffer.from(text.slice(0, text.length - heldLength), "latin1");
  }

  end(): Uint8Array {
    const rest = Buffer.from(this.#heldBack, "latin1");
    this.#heldBack = "";
    return rest;
  }
}
