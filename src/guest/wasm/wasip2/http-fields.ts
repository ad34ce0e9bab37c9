import { ResultError } from "./poll.js";

type Field = [name: string, value: Uint8Array];

export const TOKEN = /^[!#$%&'*+.^_`|~\w-]+$/;
const [NUL, LF, CR] = [0, 10, 13];

function isNamed(name: string): (field: Field) => boolean {
  return ([each]) => each.toLowerCase() === name.toLowerCase();
}

export class Fields {
  #fields: Field[] = [];
  #isFrozen = false;

  static fromList(fields: Field[]): Fields {
    const made = new Fields();
    for (const [name, value] of fields) made.append(name, value);
    return made;
  }

  /** `Headers` keeps a value as one character for each byte. */
  static fromHeaders(headers: Headers): Fields {
    const made = new Fields();
    for (const [name, value] of headers)
      made.#fields.push([name, Uint8Array.from(value, (char) => char.charCodeAt(0))]);
    return made;
  }

  toHeaders(): [string, string][] {
    return this.#fields.map(([name, value]) => [name, Array.from(value, (byte) => String.fromCharCode(byte)).join("")]);
  }

  frozen(): Fields {
    const copy = this.clone();
    copy.#isFrozen = true;
    return copy;
  }

  clone(): Fields {
    const copy = new Fields();
    copy.#fields = this.entries();
    return copy;
  }

  entries(): Field[] {
    return [...this.#fields];
  }

  get(name: string): Uint8Array[] {
    return this.#fields.filter(isNamed(name)).map(([, value]) => value);
  }

  has(name: string): boolean {
    return this.#fields.some(isNamed(name));
  }

  set(name: string, values: Uint8Array[]): void {
    this.#check(name, values);
    const others = this.#fields.filter((field) => !isNamed(name)(field));
    this.#fields = [...others, ...values.map((value): Field => [name, value])];
  }

  delete(name: string): void {
    this.set(name, []);
  }

  append(name: string, value: Uint8Array): void {
    this.#check(name, [value]);
    this.#fields.push([name, value]);
  }

  #check(name: string, values: Uint8Array[]): void {
    if (this.#isFrozen) throw new ResultError({ tag: "immutable" });
    const hasBreak = values.some((value) => [NUL, LF, CR].some((byte) => value.includes(byte)));
    if (hasBreak || !TOKEN.test(name)) throw new ResultError({ tag: "invalid-syntax" });
  }
}
