export class Malformed extends Error {}

/** A cursor over bytes in WebAssembly's binary format. */
export class ByteReader {
  readonly bytes: Uint8Array;
  at = 0;

  constructor(bytes: Uint8Array) {
    this.bytes = bytes;
  }

  get isDone(): boolean {
    return this.at >= this.bytes.length;
  }

  byte(): number {
    const byte = this.bytes[this.at++];
    if (byte === undefined) throw new Malformed("it ends too early");
    return byte;
  }

  /** Reads an unsigned LEB128 number. This also skips a signed one correctly. */
  number(): number {
    let value = 0;
    for (let scale = 1; scale <= 2 ** 63; scale *= 128) {
      const byte = this.byte();
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
    throw new Malformed("a number is too long");
  }

  take(length: number): Uint8Array {
    if (this.at + length > this.bytes.length) throw new Malformed("it ends too early");
    this.at += length;
    return this.bytes.subarray(this.at - length, this.at);
  }

  name(): string {
    return Buffer.from(this.take(this.number())).toString();
  }

  /** Calls `read` once for each item of a vector. */
  each(read: () => void): void {
    for (let left = this.number(); left > 0; left--) read();
  }

  /** Passes over a value type, or the type of a block. */
  skipType(): void {
    const first = this.number();
    if (first === 0x63 || first === 0x64) this.number();
  }
}

export function encodeNumber(value: number): number[] {
  return value < 0x80 ? [value] : [(value % 0x80) | 0x80, ...encodeNumber(Math.floor(value / 0x80))];
}

export function sized(content: Uint8Array | number[]): Buffer {
  return Buffer.concat([Buffer.from(encodeNumber(content.length)), Buffer.from(content)]);
}

export const SECTION = { type: 1, import: 2, function: 3, memory: 5, global: 6, export: 7, start: 8, code: 10 };
/** Sections do not come in the order of their ids. */
const ORDER = [1, 2, 3, 4, 5, 13, 6, 7, 8, 9, 12, 10, 11];
const MODULE_HEADER = Buffer.from("0061736d01000000", "hex");
const COMPONENT_HEADER = Buffer.from("0061736d0d000100", "hex");

/** The content of each section, by its id. Of the custom sections, 0, only the names of functions are kept. */
export type Sections = Map<number, Uint8Array>;

export function isComponent(bytes: Uint8Array): boolean {
  return COMPONENT_HEADER.equals(bytes.subarray(0, COMPONENT_HEADER.length));
}

export function readSections(bytes: Uint8Array): Sections {
  if (!MODULE_HEADER.equals(bytes.subarray(0, MODULE_HEADER.length))) throw new Malformed("it has no such header");
  const reader = new ByteReader(bytes.subarray(MODULE_HEADER.length));
  const sections: Sections = new Map();
  while (!reader.isDone) {
    const id = reader.byte();
    const content = reader.take(reader.number());
    if (id !== 0 && (!ORDER.includes(id) || sections.has(id))) throw new Malformed(`section ${id} is out of place`);
    if (id !== 0 || new ByteReader(content).name() === "name") sections.set(id, content);
  }
  return sections;
}

export function writeSections(sections: Sections): Uint8Array {
  const pieces = [...ORDER, 0].flatMap((id) => {
    const content = sections.get(id);
    return content ? [Buffer.from([id, ...encodeNumber(content.length)]), content] : [];
  });
  return Buffer.concat([MODULE_HEADER, ...pieces]);
}
