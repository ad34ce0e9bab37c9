import { wallNs } from "../clock.js";
import { refuse } from "../file-error.js";
import { type DirectoryEntry, inodeOf } from "../files.js";
import type { Memory } from "../memory.js";
import type { OpenFile, Stat } from "../open-file.js";
import type { Session } from "../session.js";

type FdEntry =
  | { type: "stdin" | "stdout" | "stderr" }
  | { type: "directory"; path: string; isPreopen?: boolean; listing?: DirectoryEntry[] }
  | { type: "file"; file: OpenFile; position: number; reads: boolean; writes: boolean; appends: boolean };

type Of<Type> = FdEntry & { type: Type };

/** The standard streams are of no known type, like pipes, so that no program takes them for a terminal. */
export const FILE_TYPES = { stdin: 0, stdout: 0, stderr: 0, directory: 3, file: 4, link: 7 };
export const RIGHTS = { read: 1n << 1n, write: 1n << 6n, all: (1n << 30n) - 1n };
export const APPEND = 1;

export class Descriptors {
  readonly #session: Session;
  readonly #table: (FdEntry | undefined)[];

  constructor(session: Session) {
    this.#session = session;
    const preopens = session.setup.preopens.map((path): FdEntry => ({ type: "directory", path, isPreopen: true }));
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
export function writeStat(memory: Memory, pointer: number, path = "", stat?: Stat): void {
  const time = wallNs(stat?.modifiedMs ?? 0);
  const fields = [0, inodeOf(path), stat ? FILE_TYPES[stat.type] : 0, 1, stat?.size ?? 0, time, time, time];
  for (const [at, value] of fields.entries()) memory.setU64(pointer + 8 * at, value);
}
