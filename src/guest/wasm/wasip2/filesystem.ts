import { wallNs } from "../clock.js";
import { refuse } from "../file-error.js";
import { type DirectoryEntry, inodeOf, type OpenMode, resolvePath, type WasiFiles } from "../files.js";
import type { OpenFile, Stat } from "../open-file.js";
import { InputStream, OutputStream } from "./streams.js";

const TYPES = { file: "regular-file", directory: "directory", link: "symbolic-link" };

interface Flags {
  read?: boolean;
  write?: boolean;
  mutateDirectory?: boolean;
}

export function datetime(ns: bigint): { seconds: bigint; nanoseconds: number } {
  return { seconds: ns / 1_000_000_000n, nanoseconds: Number(ns % 1_000_000_000n) };
}

function describe({ type, size, modifiedMs }: Stat): object {
  const time = datetime(wallNs(Math.max(0, modifiedMs)));
  const times = { dataAccessTimestamp: time, dataModificationTimestamp: time, statusChangeTimestamp: time };
  return { type: TYPES[type], linkCount: 1n, size: BigInt(size), ...times };
}

export class DirectoryEntryStream {
  readonly #entries: Iterator<DirectoryEntry, undefined>;

  constructor(entries: DirectoryEntry[]) {
    this.#entries = entries.values();
  }

  readDirectoryEntry(): { type: string; name: string } | undefined {
    const { value } = this.#entries.next();
    return value && { type: TYPES[value.type], name: value.name };
  }
}

/** Dropping a descriptor cannot wait for the host, so a changed file is held until it is synced or the call ends. */
export class Descriptor {
  readonly #files: WasiFiles;
  readonly #path: string;
  readonly #flags: Flags;
  readonly #file: OpenFile | undefined;

  constructor(files: WasiFiles, path: string, flags: Flags = { read: true, mutateDirectory: true }, file?: OpenFile) {
    this.#files = files;
    this.#path = path;
    this.#flags = flags;
    this.#file = file;
  }

  [Symbol.dispose](): void {
    if (this.#file) this.#files.release(this.#file);
  }

  readViaStream(offset: bigint): InputStream {
    const file = this.#fileFor("read");
    let position = Number(offset);
    return new InputStream(async (most) => {
      const bytes = (await file.read(position, most)).slice();
      position += bytes.length;
      return bytes;
    });
  }

  writeViaStream(offset: bigint): OutputStream {
    const file = this.#fileFor("write");
    let position = Number(offset);
    return new OutputStream(async (bytes) => {
      await file.write(bytes, position);
      position += bytes.length;
    });
  }

  appendViaStream(): OutputStream {
    const file = this.#fileFor("write");
    return new OutputStream((bytes) => file.write(bytes, file.stat.size));
  }

  async read(most: bigint, offset: bigint): Promise<[Uint8Array, boolean]> {
    const bytes = await this.#fileFor("read").read(Number(offset), Number(most));
    return [bytes, bytes.length === 0 && most > 0n];
  }

  async write(bytes: Uint8Array, offset: bigint): Promise<bigint> {
    await this.#fileFor("write").write(bytes, Number(offset));
    return BigInt(bytes.length);
  }

  async openAt(_lookup: object, name: string, mode: OpenMode, flags: Flags): Promise<Descriptor> {
    const path = this.#at(name);
    const file = await this.#files.open(path, { ...mode, write: flags.write && !mode.directory });
    return new Descriptor(this.#files, path, flags, file);
  }

  /** The host follows links, so an existing path is never a link. */
  async readlinkAt(name: string): Promise<never> {
    await this.#files.stat(this.#at(name));
    refuse("EINVAL");
  }

  getType = (): string => TYPES[this.#file ? "file" : "directory"];
  getFlags = (): Flags => this.#flags;
  advise = (): void => void this.#fileFor("read");
  sync = async (): Promise<void> => this.#file?.flush();
  syncData = this.sync;
  setSize = async (size: bigint): Promise<void> => this.#fileFor("write").resize(Number(size));
  stat = async (): Promise<object> => describe(this.#file?.stat ?? (await this.#files.stat(this.#path)));
  statAt = async (_lookup: object, name: string): Promise<object> => describe(await this.#files.stat(this.#at(name)));
  readDirectory = async (): Promise<object> => new DirectoryEntryStream(await this.#files.list(this.#at(".")));
  createDirectoryAt = async (name: string): Promise<void> => this.#files.makeFolder(this.#at(name));
  removeDirectoryAt = async (name: string): Promise<void> => this.#files.removeFolder(this.#at(name));
  unlinkFileAt = async (name: string): Promise<void> => this.#files.unlink(this.#at(name));
  renameAt = async (from: string, other: Descriptor, to: string): Promise<void> =>
    this.#files.rename(this.#at(from), other.#at(to));
  isSameObject = (other: Descriptor): boolean => this.#path === other.#path;
  metadataHash = (): object => ({ lower: inodeOf(this.#path), upper: 0n });
  metadataHashAt = (_lookup: object, name: string): object => ({ lower: inodeOf(this.#at(name)), upper: 0n });
  setTimes = (): never => refuse("ENOTSUP");
  setTimesAt = this.setTimes;
  linkAt = this.setTimes;
  symlinkAt = this.setTimes;

  #fileFor(right: "read" | "write"): OpenFile {
    if (!this.#file) refuse("EISDIR");
    return this.#flags[right] ? this.#file : refuse("EBADF");
  }

  #at(name: string): string {
    return this.#file ? refuse("ENOTDIR") : resolvePath(this.#path, name);
  }
}
