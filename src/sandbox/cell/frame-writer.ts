import type { Writable } from "node:stream";
import { encodeFrame, type TextPiece } from "../../contract/frames.js";
import { KB } from "../../contract/units.js";

const SLICE = 128 * KB;
/** Larger than a stream's high-water mark, so that a `drain` event always follows. */
const SMALL_BACKLOG = 512 * KB;

/**
 * Writes frames in order. A long text is encoded a slice at a time, into one small buffer, while the cell reads:
 * filling fresh memory for all of it would cost more than sending it.
 */
export class FrameWriter {
  readonly #stream: Writable;
  readonly #queue: (TextPiece | Uint8Array)[] = [];
  readonly #onDrained: (() => void)[] = [];
  #scratch: Buffer | undefined;
  #afterWrite: (() => void) | undefined;
  #queuedLength = 0;
  #isWaiting = false;

  constructor(stream: Writable) {
    this.#stream = stream.on("drain", () => this.#wake());
  }

  /** About how many bytes the cell has yet to take. */
  get backlog(): number {
    return this.#queuedLength + this.#stream.writableLength;
  }

  /** Returns a promise while the backlog is large. The promise never settles if the reader has gone. */
  readonly drained = (): Promise<void> | undefined =>
    this.backlog > SMALL_BACKLOG ? new Promise((resolve) => this.#onDrained.push(resolve)) : undefined;

  write(message: object): void {
    for (const piece of encodeFrame(message, Buffer)) {
      this.#queue.push(piece);
      this.#queuedLength += ("text" in piece ? piece.text : piece).length;
    }
    if (!this.#isWaiting) this.#flush();
  }

  /** Runs `work` after the current frame has been written completely. */
  afterWrite(work: () => void): void {
    if (this.#isWaiting) this.#afterWrite = work;
    else work();
  }

  #wake(): void {
    if (this.#onDrained.length === 0 || this.backlog > SMALL_BACKLOG) return;
    for (const resolve of this.#onDrained.splice(0)) resolve();
  }

  readonly #flush = (error?: Error | null): void => {
    this.#isWaiting = false;
    if (error) this.#queue.length = 0;
    for (let piece = this.#queue.shift(); piece !== undefined; piece = this.#queue.shift()) {
      if (!("text" in piece)) {
        this.#queuedLength -= piece.length;
        this.#stream.write(piece);
        continue;
      }
      const { text, encoding } = piece;
      const splitsPair = (text.charCodeAt(SLICE) & 0xfc00) === 0xdc00;
      const slice = text.slice(0, splitsPair ? SLICE - 1 : SLICE);
      if (slice.length < text.length) this.#queue.unshift({ text: text.slice(slice.length), encoding });
      this.#queuedLength -= slice.length;
      this.#scratch ??= Buffer.allocUnsafeSlow(3 * SLICE);
      this.#isWaiting = true;
      this.#stream.write(this.#scratch.subarray(0, this.#scratch.write(slice, encoding)), this.#flush);
      return;
    }
    if (this.#afterWrite) setImmediate(this.#afterWrite);
    this.#afterWrite = undefined;
    this.#wake();
  };
}
