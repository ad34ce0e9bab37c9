import type { Ask } from "../../contract/messages.js";
import type { Lookup } from "../../contract/wasm.js";
import { GrowingBytes } from "./bytes.js";
import { refuse } from "./file-error.js";

export type HostStat = NonNullable<Lookup["stat"]>;

/** Nanoseconds since 1970. */
export interface Times {
  accessed?: bigint;
  modified?: bigint;
}

/** What all the names of one file share during a call. */
export interface Inode {
  number: bigint;
  names: Set<string>;
  /** The times that the program set. It reads them back exactly, although the host stores only microseconds. */
  times: Times;
  open?: OpenFile;
}

/**
 * A file that one or more descriptors have open. It is read from the host in chunks. The host stages only whole files,
 * so from its first change it is held here, and sent when it is flushed.
 */
export class OpenFile {
  /** Absent once the file is removed. */
  path: string | undefined;
  users = 0;
  readonly inode: Inode;
  isChanged = false;
  readonly #ask: Ask;
  readonly #maxBytes: number;
  #stat: HostStat;
  #chunk: { offset: number; bytes: Uint8Array } = { offset: 0, bytes: new Uint8Array() };
  #held: GrowingBytes | undefined;
  #isWritable = false;

  constructor(path: string, inode: Inode, stat: HostStat, ask: Ask, maxBytes: number) {
    this.inode = inode;
    this.path = path;
    this.#stat = stat;
    this.#ask = ask;
    this.#maxBytes = maxBytes;
  }

  get stat(): HostStat {
    return { ...this.#stat, size: this.#held?.length ?? this.#stat.size };
  }

  /** Returns no bytes at the end of the file, and may return fewer than `most` before the end. */
  async read(offset: number, most: number): Promise<Uint8Array> {
    if (this.#held) return this.#held.bytes.subarray(offset, offset + most);
    if (offset < this.#chunk.offset || offset >= this.#chunk.offset + this.#chunk.bytes.length)
      this.#chunk = { offset, bytes: await this.#ask("fs.readChunk", { path: this.path, offset }) };
    const start = offset - this.#chunk.offset;
    return this.#chunk.bytes.subarray(start, start + most);
  }

  async write(data: Uint8Array, offset: number): Promise<void> {
    if (data.length > 0) await this.#change(offset + data.length, (held) => held.write(data, offset));
  }

  resize(size: number): Promise<void> {
    return this.#change(size, (held) => held.resize(size));
  }

  /** Call this after the host has staged the file as empty. */
  emptied(): void {
    this.#held = new GrowingBytes();
    this.#isWritable = true;
    this.isChanged = false;
    this.#touch();
  }

  async hold(): Promise<GrowingBytes> {
    this.#held ??= new GrowingBytes(await this.#ask<Uint8Array>("fs.readFile", { path: this.path }));
    return this.#held;
  }

  async flush(): Promise<void> {
    if (!this.isChanged || this.path === undefined) return;
    await this.#ask("fs.writeFile", { path: this.path, data: this.#held?.bytes });
    this.isChanged = false;
  }

  async #change(size: number, change: (held: GrowingBytes) => void): Promise<void> {
    if (size > this.#maxBytes) refuse("EFBIG");
    const held = await this.hold();
    // A write that the grant refuses must fail now, and not when the file is closed.
    if (!this.#isWritable && this.path !== undefined)
      await this.#ask("fs.writeFile", { path: this.path, data: held.bytes });
    this.#isWritable = true;
    change(held);
    this.isChanged = true;
    this.#touch();
  }

  #touch(): void {
    this.#stat = { ...this.#stat, modifiedMs: Date.now() };
    this.inode.times.modified = undefined;
  }
}
