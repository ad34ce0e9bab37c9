import type { ByteReader } from "./binary.js";

type Skip = (reader: ByteReader) => void;
/** A range of opcodes, and how to pass over what follows each. Other opcodes have nothing after them. */
type Row = [first: number, last: number, skip: Skip];

const one: Skip = (reader) => reader.number();
const two: Skip = (reader) => reader.number() + reader.number();
const type: Skip = (reader) => reader.skipType();
const bytes =
  (length: number): Skip =>
  (reader) =>
    reader.take(length);
const vector =
  (item: Skip): Skip =>
  (reader) =>
    reader.each(() => item(reader));
const both =
  (first: Skip, second: Skip): Skip =>
  (reader) => {
    first(reader);
    second(reader);
  };
/** An alignment, whose bit 6 says that a memory is named, then an offset. */
const address: Skip = (reader) => (reader.number() & 0x40 ? two : one)(reader);
const catchClause: Skip = (reader) => (reader.byte() < 2 ? two : one)(reader);

function table(rows: Row[]): (Skip | undefined)[] {
  const skips = new Array<Skip | undefined>(256).fill(undefined);
  for (const [first, last, skip] of rows) skips.fill(skip, first, last + 1);
  return skips;
}

function prefixed(rows: Row[]): Skip {
  const skips = table(rows);
  return (reader) => skips[reader.number()]?.(reader);
}

const references = prefixed([
  [0, 1, one],
  [2, 5, two],
  [6, 7, one],
  [8, 10, two],
  [11, 14, one],
  [16, 16, one],
  [17, 19, two],
  [20, 23, one],
  [24, 25, both(two, two)],
]);
const bulk = prefixed([
  [8, 8, two],
  [9, 9, one],
  [10, 10, two],
  [11, 11, one],
  [12, 12, two],
  [13, 13, one],
  [14, 14, two],
  [15, 17, one],
]);
const simd = prefixed([
  [0, 11, address],
  [12, 13, bytes(16)],
  [21, 34, bytes(1)],
  [84, 91, both(address, bytes(1))],
  [92, 93, address],
]);
const atomic = prefixed([
  [0, 2, address],
  [3, 3, bytes(1)],
  [0x10, 0x4e, address],
]);

/** WebAssembly 3.0, with threads and the older form of exceptions. */
const OPERANDS = table([
  [0x02, 0x04, type],
  [0x06, 0x06, type],
  [0x07, 0x09, one],
  [0x0c, 0x0d, one],
  [0x0e, 0x0e, both(vector(one), one)],
  [0x10, 0x10, one],
  [0x11, 0x11, two],
  [0x12, 0x12, one],
  [0x13, 0x13, two],
  [0x14, 0x15, one],
  [0x18, 0x18, one],
  [0x1c, 0x1c, vector(type)],
  [0x1f, 0x1f, both(type, vector(catchClause))],
  [0x20, 0x26, one],
  [0x28, 0x3e, address],
  [0x3f, 0x42, one],
  [0x43, 0x43, bytes(4)],
  [0x44, 0x44, bytes(8)],
  [0xd0, 0xd0, one],
  [0xd2, 0xd2, one],
  [0xd5, 0xd6, one],
  [0xfb, 0xfb, references],
  [0xfc, 0xfc, bulk],
  [0xfd, 0xfd, simd],
  [0xfe, 0xfe, atomic],
]);

export const MEMORY_GROW = 0x40;

/** Calls `found` for each `memory.grow` in a function's body, with the range of its bytes. */
export function findGrows(body: ByteReader, found: (memory: number, start: number, end: number) => void): void {
  body.each(() => both(one, type)(body));
  while (!body.isDone) {
    const start = body.at;
    const opcode = body.byte();
    if (opcode === MEMORY_GROW) found(body.number(), start, body.at);
    else OPERANDS[opcode]?.(body);
  }
}
