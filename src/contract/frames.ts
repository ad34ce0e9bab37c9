import { setOwn } from "./json.js";

/*
 * A frame is two little-endian 32-bit lengths, then JSON, then raw bytes. The JSON is `[message, parts]`.
 * Each part is a long text or a byte array that was lifted out of the message, which leaves `null` in its place.
 */
type Part = [path: (string | number)[], type: "text" | "latin1" | "bytes", length: number];

const HEADER_BYTES = 8;
const LONG_TEXT = 16 * 1024;
const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** A long text that its writer is to encode. */
export interface TextPiece {
  text: string;
  encoding: "utf8" | "latin1";
}

/** Node's `Buffer`, whose small arrays come from a pool, and cost a third of an encoder's. */
interface Utf8 {
  byteLength(text: string): number;
  from(text: string): Uint8Array;
}

/** The pieces of one frame, to be written in order. Given `Buffer`, it leaves long texts unencoded. */
export function encodeFrame(message: object, utf8: Utf8): (TextPiece | Uint8Array)[];
export function encodeFrame(message: object): Uint8Array[];
export function encodeFrame(message: object, utf8?: Utf8): (TextPiece | Uint8Array)[] {
  const parts: Part[] = [];
  const pieces: (TextPiece | Uint8Array)[] = [];
  const path: Part[0] = [];

  function add(piece: TextPiece | Uint8Array, type: Part[1], length: number): null {
    parts.push([[...path], type, length]);
    pieces.push(piece);
    return null;
  }

  function liftText(text: string): null {
    if (!utf8) {
      const bytes = encoder.encode(text);
      return add(bytes, "text", bytes.length);
    }
    // V8 answers this test without reading a one-byte string, so sending such a text can start at once.
    if (!/[\u0100-\uffff]/.test(text)) return add({ text, encoding: "latin1" }, "latin1", text.length);
    return add({ text, encoding: "utf8" }, "text", utf8.byteLength(text));
  }

  function lift(value: unknown): unknown {
    // A lone surrogate survives in JSON, but not in UTF-8.
    if (typeof value === "string" && value.length >= LONG_TEXT && value.isWellFormed()) return liftText(value);
    if (value instanceof Uint8Array) return add(value, "bytes", value.length);
    if (typeof value !== "object" || value === null) return value;
    let result = value;
    for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
      const item = (value as Record<string | number, unknown>)[key];
      if (typeof item === "string" ? item.length < LONG_TEXT : typeof item !== "object") continue;
      path.push(key);
      const lifted = lift(item);
      path.pop();
      if (Object.is(lifted, item)) continue;
      if (result === value) result = Array.isArray(value) ? [...value] : { ...value };
      setOwn(result, key, lifted);
    }
    return result;
  }

  const text = "\0".repeat(HEADER_BYTES) + JSON.stringify([lift(message), parts]);
  const head = utf8 ? utf8.from(text) : encoder.encode(text);
  const partBytes = parts.reduce((sum, [, , length]) => sum + length, 0);
  writeLength(head, 0, head.length - HEADER_BYTES);
  writeLength(head, 4, partBytes);
  return [head, ...pieces];
}

function writeLength(bytes: Uint8Array, offset: number, length: number): void {
  for (let at = 0; at < 4; at++) bytes[offset + at] = length >>> (8 * at);
}

function readLength(bytes: Uint8Array, offset: number): number {
  let length = 0;
  for (let at = 3; at >= 0; at--) length = length * 256 + (bytes[offset + at] as number);
  return length;
}

/** Nearly all such text is ASCII, which the UTF-8 decoder reads fastest. The decoder named `latin1` is Windows-1252. */
function decodeLatin1(bytes: Uint8Array): string {
  const ascii = decoder.decode(bytes);
  if (ascii.length === bytes.length && !/\ufffd/.test(ascii)) return ascii;
  return new TextDecoder("utf-16le", { ignoreBOM: true }).decode(new Uint16Array(bytes));
}

function decodeBody(body: Uint8Array, jsonBytes: number): unknown {
  const [message, parts] = JSON.parse(decoder.decode(body.subarray(0, jsonBytes))) as [unknown, Part[]];
  let offset = jsonBytes;
  for (const [path, type, length] of parts) {
    if (!Number.isInteger(length) || length < 0 || offset + length > body.length)
      throw new Error("A part overruns its frame.");
    const bytes = body.subarray(offset, offset + length);
    offset += length;
    let holder = message as Record<string | number, unknown>;
    for (const [at, key] of path.entries()) {
      if (!Object.hasOwn(holder, key)) throw new Error("A part has no place in its message.");
      if (at < path.length - 1) holder = holder[key] as typeof holder;
      else if (holder[key] !== null) throw new Error("A part's place is taken.");
      else
        setOwn(
          holder,
          key,
          type === "bytes" ? bytes.slice() : type === "text" ? decoder.decode(bytes) : decodeLatin1(bytes),
        );
    }
  }
  return message;
}

interface FrameSink {
  /** Called with a frame's lengths before memory is allocated for it. Throw to refuse the frame. */
  admit?(jsonBytes: number, partBytes: number): void;
  receive(message: unknown, bytes: number): void;
}

/** Turns a stream of chunks into messages. It keeps no reference to a chunk, and throws on a malformed frame. */
export class FrameReader {
  readonly #sink: FrameSink;
  readonly #keptBytes: number;
  readonly #header = new Uint8Array(HEADER_BYTES);
  #body: Uint8Array | undefined;
  #spare: Uint8Array | undefined;
  #filled = 0;

  /** A buffer of up to `keptBytes` is reused from one long frame to the next. */
  constructor(sink: FrameSink, keptBytes = 0) {
    this.#sink = sink;
    this.#keptBytes = keptBytes;
  }

  /** Fresh memory costs several times as much to fill as memory used before. */
  #roomFor(length: number): Uint8Array {
    if (length > this.#keptBytes) return new Uint8Array(length);
    if (!this.#spare || this.#spare.length < length) this.#spare = new Uint8Array(length);
    return this.#spare.subarray(0, length);
  }

  /** Where the rest of a long frame belongs. Bytes that are read straight into it are pushed without a copy. */
  get room(): Uint8Array | undefined {
    return this.#body?.subarray(this.#filled);
  }

  push(chunk: Uint8Array): void {
    // A Buffer's `slice` shares its memory, where a plain array's copies.
    let rest = new Uint8Array(chunk.buffer, chunk.byteOffset, chunk.length);
    while (rest.length > 0) {
      const target = this.#body ?? this.#header;
      const taken = rest.subarray(0, target.length - this.#filled);
      if (taken.buffer !== target.buffer) target.set(taken, this.#filled);
      this.#filled += taken.length;
      rest = rest.subarray(taken.length);
      if (this.#filled < target.length) return;
      this.#filled = 0;
      const jsonBytes = readLength(this.#header, 0);
      if (this.#body) {
        this.#body = undefined;
        this.#sink.receive(decodeBody(target, jsonBytes), target.length);
        continue;
      }
      const partBytes = readLength(this.#header, 4);
      this.#sink.admit?.(jsonBytes, partBytes);
      const length = jsonBytes + partBytes;
      if (rest.length < length) {
        this.#body = this.#roomFor(length);
        continue;
      }
      const body = rest.subarray(0, length);
      rest = rest.subarray(length);
      this.#sink.receive(decodeBody(body, jsonBytes), length);
    }
  }
}
