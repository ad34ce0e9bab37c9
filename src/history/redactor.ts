import { SkillcellError } from "../contract/errors.js";
import { isRecord } from "../contract/json.js";
import { spellingsOf } from "../contract/spellings.js";
import { isCredentialName } from "./credential-names.js";
import { hideByPattern, partsOf } from "./credential-patterns.js";

/** A shorter value is too likely to be an ordinary word. */
export const SHORTEST = 8;
const MARK = /<hidden:(\w+)(:encoded)?>/g;

export const asLatin1 = (bytes: Uint8Array): string =>
  Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("latin1");

/** Applies a change to every text in a value, keys and bytes included. Bytes are seen as Latin-1. */
function mapTexts(value: unknown, change: (text: string, isBytes: boolean) => string): unknown {
  if (typeof value === "string") return change(value, false);
  if (value instanceof Uint8Array) return Buffer.from(change(asLatin1(value), true), "latin1");
  if (Array.isArray(value)) return value.map((item) => mapTexts(item, change));
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [change(key, false), mapTexts(item, change)]));
}

/** A text whose start was cut may begin with the end of a spelling, and one that ends in `…` may end with its start. */
function withoutParts(text: string, spelling: string, mark: string): string {
  const partMark = mark.replace(/(?::encoded)?>$/, ":encoded>");
  let rest = text;
  for (let length = Math.min(spelling.length - 1, text.length); length >= SHORTEST; length--) {
    if (rest.startsWith(spelling.slice(-length))) rest = partMark + rest.slice(length);
    if (rest.endsWith("…") && rest.endsWith(spelling.slice(0, length), rest.length - 1))
      rest = `${rest.slice(0, -length - 1)}${partMark}…`;
  }
  return rest;
}

/**
 * The credentials in a variable that its mark does not cover: a part of its value, such as the password of a URL, or a value
 * that is too short for a mark.
 */
export function credentialsOfVariable(variable: string, value: string): string[] {
  const found = isCredentialName(variable) ? partsOf(value) : [];
  hideByPattern(value, (credential) => found.push(...partsOf(credential)));
  return [...new Set(found)].filter((each) => each.length >= 4 && (each !== value || value.length < SHORTEST));
}

/**
 * Keeps the values of granted variables and secrets out of records, by replacing each with a mark: `<hidden:NAME>`. It
 * holds every value that this process has granted, since one skill can pass a value to another.
 */
export class Redactor {
  /** Every variable with each value that it has had, oldest first. */
  readonly granted: [variable: string, value: string][] = [];
  /** See `credentialsOfVariable`. They cannot be restored, so `Privacy` hides them only in records. */
  readonly credentials: string[] = [];
  readonly #values = new Map<string, Set<string>>();
  readonly #known = new Set<string>();
  readonly #names = new Set<string>();
  /** Longest first. Replacing a value that lies within a longer one first would leave the rest of the longer one visible. */
  #marks: [spelling: string, mark: string][] = [];

  get isIdle(): boolean {
    return this.#marks.length === 0;
  }

  /** The variables that may have been replaced. Any other text that looks like a mark is the user's own. */
  get names(): string[] {
    return [...this.#names];
  }

  add(variable: string, value: string | undefined): void {
    if (value === undefined || this.#values.get(variable)?.has(value)) return;
    this.#values.set(variable, (this.#values.get(variable) ?? new Set<string>()).add(value));
    this.granted.push([variable, value]);
    this.credentials.push(...credentialsOfVariable(variable, value));
    this.#addMarks(variable, value);
  }

  #addMarks(variable: string, value: string): void {
    if (value.length < SHORTEST || this.#known.has(value)) return;
    this.#known.add(value);
    this.#names.add(variable);
    const encoded = spellingsOf(value).map((each): [string, string] => [each, `<hidden:${variable}:encoded>`]);
    const plain = [value, asLatin1(Buffer.from(value))].map((each): [string, string] => [each, `<hidden:${variable}>`]);
    this.#marks = [...new Map([...this.#marks, ...encoded, ...plain])].sort(([a], [b]) => b.length - a.length);
    this.#addMarks(variable, value.trim());
    // Logs are split into lines, so each line of a value such as a private key is hidden on its own too.
    for (const line of value.includes("\n") ? value.split(/\r?\n/) : []) {
      if (line.length >= SHORTEST) this.#marks.push([line, `<hidden:${variable}:encoded>`]);
    }
  }

  holds(data: string | Uint8Array): boolean {
    const text = this.isIdle ? "" : typeof data === "string" ? data : asLatin1(data);
    return this.#marks.some(([spelling]) => text.includes(spelling));
  }

  readonly text = (text: string): string =>
    this.#marks.reduce((result, [spelling, mark]) => result.replaceAll(spelling, mark), text);

  /** A copy with marks in place of the values. A number that spells one becomes its mark too. */
  value<Value>(value: Value): Value {
    if (this.isIdle) return value;
    const isNumeric = this.#marks.some(([spelling]) => /^\d+$/.test(spelling));
    return mapTexts(isNumeric ? this.#withoutNumbers(value) : value, this.text) as Value;
  }

  /** Redacts a value whose texts may be truncated, such as an error. Truncation can leave part of a hidden value. */
  clipped<Value>(value: Value): Value {
    if (this.isIdle) return value;
    const hideParts = (text: string) => this.#marks.reduce((rest, each) => withoutParts(rest, ...each), text);
    return mapTexts(this.value(value), hideParts) as Value;
  }

  #withoutNumbers(value: unknown): unknown {
    if (typeof value === "number") return this.holds(String(value)) ? String(value) : value;
    if (Array.isArray(value)) return value.map((item) => this.#withoutNumbers(item));
    if (!isRecord(value) || value instanceof Uint8Array) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, this.#withoutNumbers(item)]));
  }
}

/**
 * Replaces the marks of the named `variables` with their current values, and throws for any other mark. If `hidden`
 * lists the names that were redacted at the time, a mark with another name is the user's own text, and stays.
 */
export function restore<Value>(value: Value, variables: string[], hidden?: string[]): Value {
  const fill = (text: string, isBytes: boolean) =>
    text.replace(MARK, (mark, name: string, encoded: string | undefined) => {
      if (hidden && !hidden.includes(name)) return mark;
      const found = variables.includes(name) && !encoded ? process.env[name] : undefined;
      if (found !== undefined) return isBytes ? asLatin1(Buffer.from(found)) : found;
      throw new SkillcellError(
        "requirement_missing",
        `This needs the value of \`${name}\`, which records never hold.`,
        {
          hint:
            variables.includes(name) && !encoded ? `Set \`${name}\` as it was, and try again.` : "Run the skill anew.",
          details: { variable: name },
        },
      );
    });
  return mapTexts(value, fill) as Value;
}
