import { setOwn } from "./json.js";

/*
 * A frame is two little-endian 32-bit lengths, then JSON, then raw bytes. The JSON is `[message, parts]`.
 * Each part is a long text or a byte array that was lifted out of the message, which leaves `null` in its place.
 */
type Part = [path: (string | number)[], type: "text" | "bytes", length: number];

const HEADER_BYTES = 8;
const LONG_TEXT = 16 * 1024;
const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export type EncodeText = (text: string) => Uint8Array;

/** The pieces of one frame, to be written in order. */
export function encodeFrame(message: object, encodeText: EncodeText = (text) => encoder.encode(text)): Uint8Array[] {
  const parts: Part[] = [];
  const pieces: Uint8Array[] = [];
  const path: Part[0] = [];

  function lift(value: unknown): unknown {
    // A lone surrogate survives in JSON, but not in UTF-8.
    const isText = typeof value === "string" && value.length >= LONG_TEXT && value.isWellFormed();
    if (isText || value instanceof Uint8Array) {
      const bytes = isText ? encodeText(value) : (value as Uint8Array);
      parts.push([[...path], isText ? "text" : "bytes", bytes.length]);
      pieces.push(bytes);
      return null;
    }
    if (typeof value !== "object" || value === null) return value;
    let result = value;
    for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
      const item = (value as Record<string | number, unknown>)[key];
      path.push(key);
      const lifted = lift(item);
      path.pop();
      if (Object.is(lifted, item)) continue;
      if (result === value) result = Array.isArray(value) ? [...value] : { ...value };
      setOwn(result, key, lifted);
    }
    return result;
  }

  const head = encodeText("\0".repeat(HEADER_BYTES) + JSON.stringify([lift(message), parts]));
  const partBytes = pieces.reduce((sum, piece) => sum + piece.length, 0);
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
      else setOwn(holder, key, type === "text" ? decoder.decode(bytes) : bytes.slice());
    }
  }
  return message;
}

export interface FrameSink {
  /** Sees a frame's lengths before any room is made for it, and throws to refuse it. */
  admit?(jsonBytes: number, partBytes: number): void;
  receive(message: unknown, bytes: number): void;
}

/** Turns a stream of chunks into messages. It keeps no reference to a chunk, and throws on a malformed frame. */
export class FrameReader {
  readonly #sink: FrameSink;
  readonly #header = new Uint8Array(HEADER_BYTES);
  #body: Uint8Array | undefined;
  #filled = 0;

  constructor(sink: FrameSink) {
    this.#sink = sink;
  }

  push(chunk: Uint8Array): void {
    // A Buffer's `slice` shares its memory, where a plain array's copies.
    let rest = new Uint8Array(chunk.buffer, chunk.byteOffset, chunk.length);
    while (rest.length > 0) {
      const target = this.#body ?? this.#header;
      const taken = rest.subarray(0, target.length - this.#filled);
      target.set(taken, this.#filled);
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
        this.#body = new Uint8Array(length);
        continue;
      }
      const body = rest.subarray(0, length);
      rest = rest.subarray(length);
      this.#sink.receive(decodeBody(body, jsonBytes), length);
    }
  }
}
