import { wallNs } from "../clock.js";
import { refuse } from "../file-error.js";
import {
  type DirectoryEntry,
  type Folder,
  type OpenMode,
  type Place,
  placeAt,
  type Stat,
  type WasiFiles,
} from "../files.js";
import type { OpenFile, Times } from "../open-file.js";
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

type Lookup = { symlinkFollow?: boolean };
type NewTime = { tag: "no-change" | "now" } | { tag: "timestamp"; val: ReturnType<typeof datetime> };

const follows = ({ symlinkFollow }: Lookup): boolean => symlinkFollow === true;
const hashOf = ({ inode }: Stat): object => ({ lower: inode, upper: 0n });

function timesOf(...times: [NewTime, NewTime]): Times {
  const [accessed, modified] = times.map((time) => {
    if (time.tag === "timestamp") return time.val.seconds * 1_000_000_000n + BigInt(time.val.nanoseconds);
    return time.tag === "now" ? wallNs() : undefined;
  });
  return { accessed, modified };
}

function describe({ type, size, links, accessed, modified }: Stat): object {
  const time = datetime(modified);
  const times = {
    dataAccessTimestamp: datetime(accessed),
    dataModificationTimestamp: time,
    statusChangeTimestamp: time,
  };
  return { type: TYPES[type], linkCount: BigInt(links), size: BigInt(size), ...times };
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
  readonly #folder: Folder;
  readonly #flags: Flags;
  readonly #file: OpenFile | undefined;

  constructor(files: WasiFiles, folder: Folder, flags: Flags = { read: true, mutateDirectory: true }, file?: OpenFile) {
    this.#files = files;
    this.#folder = folder;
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

  async openAt(lookup: Lookup, name: string, mode: OpenMode, flags: Flags): Promise<Descriptor> {
    const place = this.#at(name);
    const opened = await this.#files.open(place, follows(lookup), { ...mode, write: flags.write && !mode.directory });
    if (typeof opened === "string") return new Descriptor(this.#files, { path: opened }, flags);
    return new Descriptor(this.#files, place, flags, opened);
  }

  getType = (): string => TYPES[this.#file ? "file" : "directory"];
  getFlags = (): Flags => this.#flags;
  advise = (): void => void this.#fileFor("read");
  sync = async (): Promise<void> => this.#file?.flush();
  syncData = this.sync;
  setSize = async (size: bigint): Promise<void> => this.#fileFor("write").resize(Number(size));
  stat = async (): Promise<object> => describe(await this.#files.statOf(this.#opened));
  statAt = async (lookup: Lookup, name: string): Promise<object> =>
    describe(await this.#files.stat(this.#at(name), follows(lookup)));
  readDirectory = async (): Promise<object> => new DirectoryEntryStream(await this.#files.list(this.#at(".").path));
  createDirectoryAt = async (name: string): Promise<void> => this.#files.makeFolder(this.#at(name));
  removeDirectoryAt = async (name: string): Promise<void> => this.#files.removeFolder(this.#at(name));
  unlinkFileAt = async (name: string): Promise<void> => this.#files.unlink(this.#at(name));
  renameAt = async (from: string, other: Descriptor, to: string): Promise<void> =>
    this.#files.rename(this.#at(from), other.#at(to));
  isSameObject = (other: Descriptor): boolean => this.#opened === other.#opened;
  metadataHash = (): object => ({
    lower: this.#file?.inode.number ?? this.#files.numberIn(this.#folder.path, "."),
    upper: 0n,
  });
  metadataHashAt = async (lookup: Lookup, name: string): Promise<object> =>
    hashOf(await this.#files.stat(this.#at(name), follows(lookup)));
  setTimes = async (accessed: NewTime, modified: NewTime): Promise<void> =>
    this.#files.setTimes(this.#opened, timesOf(accessed, modified));
  setTimesAt = async (lookup: Lookup, name: string, accessed: NewTime, modified: NewTime): Promise<void> =>
    this.#files.setTimesAt(this.#at(name), follows(lookup), timesOf(accessed, modified));
  linkAt = async (lookup: Lookup, from: string, other: Descriptor, to: string): Promise<void> =>
    this.#files.link(this.#at(from), follows(lookup), other.#at(to));
  symlinkAt = async (target: string, name: string): Promise<void> => this.#files.symlink(target, this.#at(name));
  readlinkAt = async (name: string): Promise<string> => this.#files.readLink(this.#at(name));

  get #opened(): OpenFile | string {
    return this.#file ?? this.#folder.path;
  }

  #fileFor(right: "read" | "write"): OpenFile {
    if (!this.#file) refuse("EISDIR");
    return this.#flags[right] ? this.#file : refuse("EBADF");
  }

  #at(name: string): Place {
    return this.#file ? refuse("ENOTDIR") : placeAt(this.#folder, name);
  }
}
