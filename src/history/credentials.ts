import { isRecord } from "../contract/json.js";
import { spellingsOf } from "../contract/spellings.js";
import { passwordsAmong } from "./credential-flags.js";
import { isCredential, isCredentialName } from "./credential-names.js";
import { HIDDEN, hideByPattern, isLoginArgument, isPlaceholder, partsOf } from "./credential-patterns.js";
import { suspectWords } from "./credential-tokens.js";
import { asLatin1 } from "./redactor.js";
import { decodingsOf, valuesOfFile } from "./secret-values.js";

/** A value this long is hidden wherever it appears. A shorter one, down to `PREFIX`, is hidden only as a whole word. */
const LONG = 8;
const PREFIX = 4;
/** No key of a record is this long, so hiding a value within a key cannot damage the record's own shape. */
const LONG_KEY = 16;
const MAX_SPELLINGS = 400_000;
const MAX_ENCODED_LENGTH = 8192;

const isWordCharacter = (character = ""): boolean => /\w/.test(character);

/** Packs the low seven bits of four characters into a small integer, which a `Map` looks up quickly. */
function prefixAt(text: string, at: number): number {
  let key = 0;
  for (let index = at; index < at + PREFIX; index++) key = (key << 7) | (text.charCodeAt(index) & 127);
  return key;
}

/**
 * Keeps credentials out of the records of one outermost call and its nested calls. It hides what a pattern recognizes,
 * and remembers each such value, so that it can also hide the value where no pattern matches.
 *
 * `Redactor` does the same for granted variables, whose values can be restored from the environment. Credentials cannot
 * be.
 */
export class CredentialRedactor {
  /** Set when there are too many secrets to search for. The record must then hold no text that came from the skill. */
  isOverloaded = false;
  readonly #values = new Set<string>();
  readonly #spellings = new Set<string>();
  /** For the first characters of each spelling, the lengths to try, longest first. */
  readonly #lengths = new Map<number, number[]>();

  readonly add = (credential: string): void => {
    if (this.#values.has(credential)) return;
    for (const part of partsOf(credential)) this.#remember(part, PREFIX);
  };

  addFile(content: string | Uint8Array): void {
    // A cell that reads UTF-16 as UTF-8 gets a zero beside each character, and may drop those.
    const texts = typeof content === "string" ? [content, content.replace(/^\uFFFD+|\0/g, "")] : decodingsOf(content);
    for (const text of new Set(texts)) {
      for (const each of valuesOfFile(text)) this.#remember(each.value, each.isCredential ? PREFIX : LONG);
      hideByPattern(text, this.add);
    }
    if (typeof content !== "string") this.#remember(Buffer.from(content).toString("base64"), LONG);
  }

  /** Remembers the credentials in a value. */
  scan(value: unknown): void {
    this.#map(value, (text) => hideByPattern(text, this.add));
  }

  /** A copy with marks in place of credentials. */
  hide<Value>(value: Value): Value {
    const marked = this.#map(value, (text) => hideByPattern(text, this.add));
    return (this.#spellings.size === 0 ? marked : this.#map(marked, (text) => this.#hideKnown(text))) as Value;
  }

  /** Hides only the remembered values. Use this for data that a pattern might damage. */
  hideKnown(text: string): string {
    return this.#spellings.size === 0 ? text : this.#hideKnown(text, LONG);
  }

  /** Hides credentials in a truncated text, which may have part of a known value at its start or before a final `…`. */
  hideClipped(text: string): string {
    let rest = this.hide(text);
    for (const value of this.#values) {
      const head = value.slice(0, LONG);
      const at = rest.endsWith("…") && value.length > LONG ? rest.lastIndexOf(head) : -1;
      if (at >= 0 && value.startsWith(rest.slice(at, -1))) rest = `${rest.slice(0, at)}${HIDDEN}…`;
      const from = rest.length >= LONG ? value.indexOf(rest.slice(0, LONG), 1) : -1;
      if (from > 0 && rest.startsWith(value.slice(from))) rest = HIDDEN + rest.slice(value.length - from);
    }
    return rest;
  }

  /** Whether the data contains a remembered value of at least `LONG` characters. */
  holds(data: string | Uint8Array): boolean {
    if (this.#spellings.size === 0) return false;
    const text = typeof data === "string" ? data : asLatin1(data);
    return this.#hideKnown(text, LONG) !== text;
  }

  #remember(value: string, shortest: number): void {
    if (value.length < shortest || this.#values.has(value) || isPlaceholder(value) || value.includes(HIDDEN)) return;
    if (/^(?:true|false|null|none|undefined|hidden|string|bearer|password|secret|token|postgres)$/i.test(value)) return;
    this.isOverloaded ||= this.#spellings.size > MAX_SPELLINGS;
    if (this.isOverloaded) return;
    this.#values.add(value);
    const encoded = value.length >= LONG && value.length <= MAX_ENCODED_LENGTH ? spellingsOf(value) : [];
    for (const spelling of [value, asLatin1(Buffer.from(value)), ...encoded]) {
      this.#spellings.add(spelling);
      const lengths = this.#lengths.get(prefixAt(spelling, 0)) ?? [];
      if (!lengths.includes(spelling.length))
        this.#lengths.set(
          prefixAt(spelling, 0),
          [...lengths, spelling.length].sort((a, b) => b - a),
        );
    }
  }

  /** One pass over the text, however many values there are. */
  #hideKnown(text: string, shortest = PREFIX): string {
    let [result, from] = ["", 0];
    for (let at = 0; at + PREFIX <= text.length; at++) {
      const length = this.#lengths.get(prefixAt(text, at))?.find((each) => {
        if (each < shortest || at + each > text.length || !this.#spellings.has(text.slice(at, at + each))) return false;
        return each >= LONG || !(isWordCharacter(text[at - 1]) || isWordCharacter(text[at + each]));
      });
      if (length === undefined) continue;
      result += text.slice(from, at) + HIDDEN;
      from = at + length;
      at = from - 1;
    }
    return result + text.slice(from);
  }

  #hideWhole(value: unknown): unknown {
    if (Array.isArray(value) && value.every((item) => typeof item === "string"))
      return value.map((item) => this.#hideWhole(item));
    if (typeof value !== "number" && (typeof value !== "string" || isPlaceholder(value))) return value;
    this.add(String(value));
    return HIDDEN;
  }

  /** Hides the passwords in a list that may be a program and its arguments. */
  #hidePasswordFlags(list: unknown[]): unknown[] {
    if (!list.every((item) => typeof item === "string")) return list;
    const starts = passwordsAmong(list);
    return list.map((word, at) => {
      const start = starts.get(at);
      return start === undefined ? word : `${word.slice(0, start)}${this.#hideWhole(word.slice(start))}`;
    });
  }

  /** Hides the values that a name marks as credentials, and applies a change to every other text. Bytes are seen as Latin-1. */
  #map(value: unknown, change: (text: string) => string): unknown {
    if (typeof value === "string") return change(value);
    if (typeof value === "number") return this.#values.has(String(value)) ? HIDDEN : value;
    if (value instanceof Uint8Array) return Buffer.from(change(asLatin1(value)), "latin1");
    if (Array.isArray(value))
      return this.#hidePasswordFlags(value).map((item, at) =>
        this.#map(followsName(value, at) ? this.#hideWhole(item) : item, change),
      );
    if (!isRecord(value)) return value;
    const { command, args, argv } = value;
    if (command !== undefined || argv !== undefined || value.program !== undefined)
      for (const part of [command, args, argv].flat())
        if (typeof part === "string") suspectWords(part).forEach(this.add);
    const isCommand = typeof command === "string" && Array.isArray(args);
    const fields = isCommand ? { ...value, args: this.#hidePasswordFlags([command, ...args]).slice(1) } : value;
    const pairName = [value.name, value.key].find((each) => typeof each === "string");
    return Object.fromEntries(
      Object.entries(fields).map(([key, item]) => [
        key.length >= LONG_KEY ? change(key) : key,
        this.#map(isNamed(key === "value" ? (pairName ?? key) : key, item) ? this.#hideWhole(item) : item, change),
      ]),
    );
  }
}

/** Whether a stored value has a mark in place of a credential. */
export function lacksCredentials(value: unknown): boolean {
  if (typeof value === "string") return value.includes(HIDDEN);
  if (value instanceof Uint8Array) return asLatin1(value).includes(HIDDEN);
  return typeof value === "object" && value !== null && Object.values(value).some(lacksCredentials);
}

function isNamed(name: string, value: unknown): boolean {
  return typeof value === "string" || typeof value === "number" ? isCredential(name, value) : isCredentialName(name);
}

/** Whether an item is the value of a header's pair, or of the flag before it in a list of arguments. */
function followsName(list: unknown[], at: number): boolean {
  const [name, value] = [list[at - 1], list[at]];
  if (typeof name !== "string" || typeof value !== "string") return false;
  if (/^(?:-u|--user|--proxy-user)$/.test(name)) return isLoginArgument(value);
  if (/^--?[\w-]+$/.test(name)) return !name.startsWith("--no-") && !value.startsWith("-") && isCredential(name, value);
  const isPair = list.length === 2 && /^[\w-]+$/.test(name);
  return (isPair || list[at - 2] === "set") && isCredential(name, value);
}
