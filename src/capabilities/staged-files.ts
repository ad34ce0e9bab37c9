import { closeSync, constants, lstatSync, readdirSync, readSync, statSync } from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import { limitExceeded } from "../contract/limits.js";
import { openRegular } from "../disk/files.js";
import { isInside, realPath, statOf, walkDown } from "../disk/paths.js";
import type { ReadablePath, WritablePath } from "../policy/file-access.js";
import { type Change, landChanges } from "./land-changes.js";
import type { Resource, Scope } from "./operation.js";

export interface FolderItem {
  name: string;
  type: "file" | "directory" | "link";
}

/** What the host keeps for each staged path, beside its data. */
const ENTRY_BYTES = 512;
const MAX_NAME_BYTES = 255;
/** Landing checks each new folder's whole path, so its cost grows with the cube of the depth. */
const MAX_DEPTH = 128;

function systemError(code: string, message = code): Error {
  return Object.assign(new Error(message), { code });
}

/** A name that the disk would refuse fails now, where the skill can catch it. */
function checkFits(path: string): void {
  const names = path.split(sep);
  if (names.some((name) => Buffer.byteLength(name) > MAX_NAME_BYTES)) throw systemError("ENAMETOOLONG");
  if (names.length > MAX_DEPTH + 1) throw systemError("EINVAL", `it is more than ${MAX_DEPTH} folders deep`);
}

/** The disk as one call sees it: with that call's writes, which land only on `commit`. */
export class StagedFiles implements Resource {
  readonly #scope: Scope;
  readonly #changes = new Map<string, Change>();
  readonly #removed = new Set<string>();
  #heldBytes = 0;

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  /** Where a path leads. A link that this call removed is no longer followed. */
  readonly follow = (path: string): string =>
    this.#removed.size === 0 ? realPath(path) : walkDown(path, (entry) => this.#isRemoved(entry));

  stat(path: ReadablePath): { type: "file" | "directory"; size: number; modifiedMs: number } {
    const change = this.#lookUp(path);
    if (change)
      return { type: change.data ? "file" : "directory", size: change.data?.length ?? 0, modifiedMs: change.at };
    const stats = statSync(path);
    return { type: stats.isDirectory() ? "directory" : "file", size: stats.size, modifiedMs: stats.mtimeMs };
  }

  read(path: ReadablePath, offset = 0, most = Number.POSITIVE_INFINITY): Uint8Array {
    const change = this.#lookUp(path);
    if (change && !change.data) throw systemError("EISDIR");
    if (change?.data) return change.data.subarray(offset, offset + most);
    const { fd, size } = openRegular(path, constants.O_NOFOLLOW);
    try {
      const length = Math.max(0, Math.min(most, size - offset));
      if (length > this.#scope.limits.memory) throw limitExceeded("memory", this.#scope.limits);
      const bytes = Buffer.allocUnsafe(length);
      let filled = 0;
      for (let count = 1; count > 0 && filled < length; filled += count)
        count = readSync(fd, bytes, filled, length - filled, offset + filled);
      return bytes.subarray(0, filled);
    } finally {
      closeSync(fd);
    }
  }

  list(path: ReadablePath | WritablePath): FolderItem[] {
    const change = this.#lookUp(path);
    if (change?.data) throw systemError("ENOTDIR");
    const items = new Map<string, FolderItem["type"]>();
    for (const item of change ? [] : readdirSync(path, { withFileTypes: true })) {
      if (this.#removed.has(join(path, item.name))) continue;
      items.set(item.name, item.isSymbolicLink() ? "link" : item.isDirectory() ? "directory" : "file");
    }
    for (const [staged, { data }] of this.#changes)
      if (dirname(staged) === path) items.set(basename(staged), data ? "file" : "directory");
    return Array.from(items, ([name, type]) => ({ name, type })).sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  /** A link counts as a file. */
  typeAt(path: string): "file" | "directory" | undefined {
    const change = this.#changes.get(path);
    if (change) return change.data ? "file" : "directory";
    const stats = this.#isRemoved(path) ? undefined : statOf(path, lstatSync);
    return stats && (stats.isDirectory() ? "directory" : "file");
  }

  write(path: WritablePath, data: Uint8Array): void {
    checkFits(path);
    if (this.typeAt(path) === "directory") throw systemError("EISDIR");
    this.#makeFolders(dirname(path));
    this.#stage(path, data);
  }

  mkdir(path: WritablePath): void {
    checkFits(path);
    this.#makeFolders(path);
  }

  remove(path: WritablePath): void {
    if (!this.typeAt(path)) throw systemError("ENOENT");
    for (const [staged, { data }] of this.#changes) {
      if (!isInside(path, staged)) continue;
      this.#heldBytes -= ENTRY_BYTES + (data?.length ?? 0);
      this.#changes.delete(staged);
    }
    if (!this.typeAt(path)) return;
    for (const removed of this.#removed) if (isInside(path, removed)) this.#removed.delete(removed);
    this.#removed.add(path);
  }

  commit(): void {
    for (const message of landChanges(this.#removed, this.#changes)) this.#scope.log({ level: "warn", message });
    this.#removed.clear();
    this.#changes.clear();
    this.#heldBytes = 0;
  }

  #makeFolders(path: string): void {
    const type = this.typeAt(path);
    if (type === "file") throw systemError("ENOTDIR");
    if (type) return;
    this.#makeFolders(dirname(path));
    this.#stage(path, undefined);
  }

  #stage(path: string, data: Uint8Array | undefined): void {
    const before = this.#changes.get(path);
    this.#heldBytes += (data?.length ?? 0) - (before ? (before.data?.length ?? 0) : -ENTRY_BYTES);
    if (this.#heldBytes > this.#scope.limits.memory) throw limitExceeded("memory", this.#scope.limits);
    this.#changes.set(path, { data, at: Date.now() });
  }

  #lookUp(path: string): Change | undefined {
    const change = this.#changes.get(path);
    if (!change && this.#isRemoved(path)) throw systemError("ENOENT");
    return change;
  }

  #isRemoved(path: string): boolean {
    if (this.#removed.size === 0) return false;
    return this.#removed.has(path) || (dirname(path) !== path && this.#isRemoved(dirname(path)));
  }
}
