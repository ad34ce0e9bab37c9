import { wallNs } from "../clock.js";
import { refuse } from "../file-error.js";
import type { DirectoryEntry, Stat } from "../files.js";
import type { Memory } from "../memory.js";
import type { OpenFile, Times } from "../open-file.js";
import type { Session } from "../session.js";

type FdEntry =
  | { type: "stdin" | "stdout" | "stderr" }
  | { type: "directory"; path: string; isPreopen?: boolean; name?: string; listing?: DirectoryEntry[] }
  | { type: "file"; file: OpenFile; position: number; reads: boolean; writes: boolean; flags: number };

type Of<Type> = FdEntry & { type: Type };

/** The standard streams are of no known type, like pipes, so that no program takes them for a terminal. */
export const FILE_TYPES = { stdin: 0, stdout: 0, stderr: 0, directory: 3, file: 4, link: 7 };
export const RIGHTS = { read: 1n << 1n, write: 1n << 6n, all: (1n << 30n) - 1n };
/** The rights that apply only to a file: to read, seek, tell, write, allocate and set a size. */
export const FILE_RIGHTS = [1n, 2n, 5n, 6n, 8n, 19n, 22n].reduce((rights, bit) => rights | (1n << bit), 0n);
export const APPEND = 1;
const [TIME_GIVEN, TIME_NOW] = [1, 2];

export class Descriptors {
  readonly #session: Session;
  readonly #table: (FdEntry | undefined)[];

  constructor(session: Session) {
    this.#session = session;
    const preopens = session.setup.preopens.map((each): FdEntry => ({ type: "directory", ...each, isPreopen: true }));
    this.#table = [{ type: "stdin" }, { type: "stdout" }, { type: "stderr" }, ...preopens];
  }

  get(fd: number): FdEntry {
    return this.#table[fd] ?? refuse("EBADF");
  }

  file(fd: number): Of<"file"> {
    const found = this.get(fd);
    return found.type === "file" ? found : refuse(found.type === "directory" ? "EISDIR" : "ESPIPE");
  }

  folder(fd: number): Of<"directory"> {
    const found = this.get(fd);
    return found.type === "directory" ? found : refuse("ENOTDIR");
  }

  add(descriptor: FdEntry): number {
    const free = this.#table.indexOf(undefined);
    const fd = free < 0 ? this.#table.length : free;
    this.#table[fd] = descriptor;
    return fd;
  }

  async close(fd: number): Promise<void> {
    const found = this.get(fd);
    this.#table[fd] = undefined;
    if (found.type === "file") await this.#session.files.close(found.file);
  }

  async renumber(from: number, to: number): Promise<void> {
    const moved = this.get(from);
    if (from === to) return;
    await this.close(to);
    [this.#table[from], this.#table[to]] = [undefined, moved];
  }
}

/** Writes a `filestat`. Omit `stat` for a standard stream. */
export function writeStat(memory: Memory, pointer: number, stat?: Stat): void {
  const { inode = 0n, links = 1, size = 0, accessed = 0n, modified = 0n } = stat ?? {};
  const fields = [0, inode, stat ? FILE_TYPES[stat.type] : 0, links, size, accessed, modified, modified];
  for (const [at, value] of fields.entries()) memory.setU64(pointer + 8 * at, value);
}

/** Reads the arguments of the two `set_times` calls. `flags` has two bits for each time. */
export function timesOf(accessed: bigint, modified: bigint, flags: number): Times {
  const pick = (given: bigint, bits: number) => {
    if (bits === TIME_GIVEN) return BigInt.asUintN(64, given);
    return bits === TIME_NOW ? wallNs() : bits === 0 ? undefined : refuse("EINVAL");
  };
  return { accessed: pick(accessed, flags & 3), modified: pick(modified, flags >> 2) };
}
