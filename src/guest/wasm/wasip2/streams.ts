import { Pollable, ResultError } from "./poll.js";

const WRITE_BYTES = 1n << 20n;

/** Why a stream failed. `wasi:filesystem` and `wasi:http` each read their own code from it. */
export class IoError {
  readonly cause: unknown;

  constructor(cause: unknown) {
    this.cause = cause;
  }

  toDebugString(): string {
    return this.cause instanceof Error ? this.cause.message : String(this.cause);
  }
}

const closed = (): ResultError => new ResultError({ tag: "closed" });
const failed = (cause: unknown): ResultError =>
  new ResultError({ tag: "last-operation-failed", val: new IoError(cause) });

/** Returns the next bytes, or an empty array at the end. */
type Source = (most: number) => Uint8Array | Promise<Uint8Array>;

export class InputStream {
  readonly #source: Source;
  #buffered: Uint8Array = new Uint8Array();
  #pulling: Promise<void> | undefined;
  #end: ResultError | undefined;

  constructor(source: Source) {
    this.#source = source;
  }

  read(most: bigint): Uint8Array {
    this.#pull(Number(most));
    const end = this.#buffered.length === 0 && this.#end;
    if (end) {
      this.#end = closed();
      throw end;
    }
    const bytes = this.#buffered.subarray(0, Number(most));
    this.#buffered = this.#buffered.subarray(bytes.length);
    return bytes;
  }

  async blockingRead(most: bigint): Promise<Uint8Array> {
    await this.#pull(Number(most));
    return this.read(most);
  }

  skip(most: bigint): bigint {
    return BigInt(this.read(most).length);
  }

  async blockingSkip(most: bigint): Promise<bigint> {
    return BigInt((await this.blockingRead(most)).length);
  }

  subscribe(): Pollable {
    return new Pollable(
      () => !this.#pull(),
      () => this.#pull(),
    );
  }

  /** Starts a read if the buffer is empty. Returns a promise only while there is no data, error or end to report. */
  #pull(most = Number(WRITE_BYTES)): Promise<void> | undefined {
    if (this.#buffered.length > 0 || this.#end || this.#pulling) return this.#pulling;
    const settle = (bytes: Uint8Array, end?: ResultError) => {
      this.#pulling = undefined;
      this.#buffered = bytes;
      if (bytes.length === 0) this.#end = end ?? closed();
    };
    const next = this.#source(Math.max(1, most));
    if (next instanceof Promise) this.#pulling = next.then(settle, (cause) => settle(new Uint8Array(), failed(cause)));
    else settle(next);
    return this.#pulling;
  }
}

/** Every write is complete when it returns, so there is never anything to flush. */
export class OutputStream {
  readonly #sink: (bytes: Uint8Array) => Promise<void> | void;

  constructor(sink: (bytes: Uint8Array) => Promise<void> | void) {
    this.#sink = sink;
  }

  checkWrite(): bigint {
    return WRITE_BYTES;
  }

  write(bytes: Uint8Array): Promise<void> | undefined {
    const writing = this.#sink(bytes);
    return writing instanceof Promise ? writing.catch((cause) => Promise.reject(failed(cause))) : undefined;
  }

  blockingWriteAndFlush(bytes: Uint8Array): Promise<void> | undefined {
    return this.write(bytes);
  }

  writeZeroes(length: bigint): Promise<void> | undefined {
    return this.write(new Uint8Array(Number(length)));
  }

  blockingWriteZeroesAndFlush(length: bigint): Promise<void> | undefined {
    return this.writeZeroes(length);
  }

  async splice(from: InputStream, most: bigint): Promise<bigint> {
    const bytes = from.read(most);
    await this.write(bytes);
    return BigInt(bytes.length);
  }

  async blockingSplice(from: InputStream, most: bigint): Promise<bigint> {
    await from.subscribe().block();
    return this.splice(from, most);
  }

  flush(): undefined {
    return undefined;
  }

  blockingFlush(): undefined {
    return undefined;
  }

  subscribe(): Pollable {
    return new Pollable();
  }
}
