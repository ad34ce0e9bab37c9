export const encoder = new TextEncoder();
export const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
export const strictDecoder = new TextDecoder("utf-8", { ignoreBOM: true, fatal: true });

/** Bytes that can be written at any offset. A gap reads as zeros. */
export class GrowingBytes {
  #room: Uint8Array;
  #length: number;

  constructor(initial: Uint8Array = new Uint8Array()) {
    this.#room = initial;
    this.#length = initial.length;
  }

  get length(): number {
    return this.#length;
  }

  get bytes(): Uint8Array {
    return this.#room.subarray(0, this.#length);
  }

  resize(length: number): void {
    if (length > this.#room.length) {
      const room = new Uint8Array(Math.max(length, 2 * this.#room.length));
      room.set(this.bytes);
      this.#room = room;
    }
    if (length < this.#length) this.#room.fill(0, length, this.#length);
    this.#length = length;
  }

  write(data: Uint8Array, offset = this.#length): void {
    if (offset + data.length > this.#length) this.resize(offset + data.length);
    this.#room.set(data, offset);
  }
}

export function randomBytes(length: number): Uint8Array {
  const most = 65536;
  const bytes = new Uint8Array(length);
  for (let at = 0; at < length; at += most) crypto.getRandomValues(bytes.subarray(at, at + most));
  return bytes;
}
