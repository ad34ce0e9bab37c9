import { closeSync, constants, lstatSync, readSync, type Stats } from "node:fs";
import { dirname, sep } from "node:path";
import { CallChanges } from "../../changes/call-changes.js";
import type { FolderItem, Stage } from "../../changes/stage.js";
import { limitExceeded } from "../../contract/limits.js";
import {
  accessSync,
  chmodSync,
  copyFileSync,
  linkSync,
  lutimesSync,
  mkdirSync,
  readlinkSync,
  statSync,
  symlinkSync,
  systemPath,
  writeFileSync,
} from "../../disk/any-name.js";
import { explained } from "../../disk/file-errors.js";
import { homeError, openRegular } from "../../disk/files.js";
import { isInside } from "../../disk/paths.js";
import { keepOwner } from "../../disk/transaction/entries.js";
import type { Follow, ReadablePath, WritablePath } from "../../policy/file-access.js";
import type { EffectScope } from "../operation.js";

/** The overhead that each staged path counts toward `limits.memory`, in addition to its data. */
const ENTRY_BYTES = 512;
const MAX_NAME_BYTES = 255;
const MAX_DEPTH = 128;

export function systemError(code: string, message = code): Error {
  return Object.assign(new Error(message), { code });
}

/** Rejects a name that the file system would refuse at commit, so that the skill can still catch the error. */
function checkFits(path: string): void {
  const names = path.split(sep);
  if (names.some((name) => Buffer.byteLength(name) > MAX_NAME_BYTES)) throw systemError("ENAMETOOLONG");
  if (names.length > MAX_DEPTH + 1) throw systemError("EINVAL", `it is more than ${MAX_DEPTH} folders deep`);
}

/** Copies a file or a symbolic link, with its owner, mode and times. */
function copyEntry(from: string, to: string, stats: Stats): void {
  if (stats.isSymbolicLink()) symlinkSync(readlinkSync(from), to);
  else {
    copyFileSync(from, to, constants.COPYFILE_EXCL);
    keepOwner(to, stats);
    chmodSync(to, stats.mode & 0o777);
  }
  lutimesSync(to, stats.atimeMs / 1000, stats.mtimeMs / 1000);
}

/** The file operations of `context.fs`, on the disk as one call sees it: with the changes that it has staged. */
export class StagedFiles {
  /** Resolves the links in a path. A link that this call removed is no longer followed. */
  readonly follow: Follow;
  readonly #scope: EffectScope;
  readonly #stage: Stage;
  readonly #canWrite: boolean;
  /** Staged data is bounded by `limits.memory`, so that a cell cannot fill the disk. */
  readonly #sizes = new Map<string, number>();
  #stagedBytes = 0;
  /** The inodes of the staged files that this call gave a second name. A write changes such a file in place. */
  readonly #linked = new Set<number>();

  constructor(scope: EffectScope) {
    this.#scope = scope;
    this.#stage = scope.use(CallChanges).stage;
    this.#canWrite = scope.grant.permissions.some(({ kind }) => kind === "fs-write");
    this.follow = (path) => explained("read", path, () => this.#stage.follow(path));
  }

  stat(path: ReadablePath): { type: "file" | "directory"; size: number; modifiedMs: number } {
    const stats = statSync(this.#locate(path));
    return { type: stats.isDirectory() ? "directory" : "file", size: stats.size, modifiedMs: stats.mtimeMs };
  }

  /** Like `stat`, but describes a link itself. */
  lstat(path: ReadablePath | WritablePath): Stats {
    return lstatSync(systemPath(this.#locate(path)));
  }

  readLink(path: ReadablePath | WritablePath): string {
    return readlinkSync(this.#locate(path));
  }

  read(path: ReadablePath, offset = 0, most = Number.POSITIVE_INFINITY): Uint8Array {
    if (this.#stage.locate(path) === path) this.#scope.use(CallChanges).checkNotStagedAbove(path);
    const { fd, size } = openRegular(this.#locate(path), constants.O_NOFOLLOW);
    if (this.#canWrite && this.#stage.locate(path) === path) this.#stage.wasRead.set(path, true);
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
    return this.#stage.list(path);
  }

  /** A link counts as a file. */
  typeAt(path: string): "file" | "directory" | undefined {
    const stats = this.#stage.lstatOf(path);
    return stats && (stats.isDirectory() ? "directory" : "file");
  }

  isLink(path: string): boolean {
    return this.#stage.lstatOf(path)?.isSymbolicLink() === true;
  }

  write(path: WritablePath, data: Uint8Array): void {
    checkFits(path);
    const old = this.#stage.lstatOf(path);
    if (old?.isDirectory()) throw systemError("EISDIR");
    if (old && !old.isFile()) throw systemError("EINVAL", "it is not a regular file");
    if (old) accessSync(this.#locate(path), constants.W_OK);
    this.#makeFolders(dirname(path));
    this.#charge(path, data.length);
    if (!this.#stage.wasRead.has(path)) this.#stage.wasRead.set(path, false);
    const at = this.#stage.locate(path);
    if (old && at && at !== path && old.nlink > 1 && this.#linked.has(old.ino)) {
      this.#writeOrCancel(at, () => writeFileSync(at, data));
      return;
    }
    const isInPlace = old && (at === path || this.#stage.inPlace.has(path));
    const staged = this.#stage.place(path);
    if (isInPlace) this.#stage.inPlace.set(path, "certain");
    this.#writeOrCancel(staged, () => writeFileSync(staged, data, { flag: "wx" }));
    if (old) keepOwner(staged, old);
    if (old) chmodSync(staged, old.mode & 0o777);
  }

  mkdir(path: WritablePath): void {
    checkFits(path);
    this.#makeFolders(path);
  }

  remove(path: WritablePath): void {
    if (!this.typeAt(path)) throw systemError("ENOENT");
    for (const [staged, size] of this.#sizes)
      if (isInside(path, staged) && this.#sizes.delete(staged)) this.#stagedBytes -= size;
    this.#stage.remove(path);
  }

  symlink(path: WritablePath, target: string): void {
    this.#checkFree(path);
    this.#charge(path, target.length);
    const staged = this.#stage.place(path);
    this.#writeOrCancel(staged, () => symlinkSync(target, staged));
  }

  /** Makes a hard link. Both names lead to a staged copy, so the user's file is untouched until the call lands. */
  link(from: WritablePath, path: WritablePath): void {
    const stats = this.lstat(from);
    if (stats.isDirectory()) throw systemError("EPERM");
    this.#checkFree(path);
    this.#stagedCopy(from);
    this.duplicate(from, path);
    this.#linked.add(this.lstat(path).ino);
  }

  /** Replaces `path` with a duplicate of a file or link, or with an empty folder if `from` is a folder. */
  duplicate(from: WritablePath, path: WritablePath): void {
    checkFits(path);
    const [source, stats] = [this.#locate(from), this.lstat(from)];
    if (!stats.isDirectory() && !stats.isSymbolicLink() && !stats.isFile())
      throw systemError("EINVAL", "it is not a regular file");
    if (stats.isFile()) accessSync(source, constants.R_OK);
    this.#makeFolders(dirname(path));
    this.#charge(path, stats.isFile() ? stats.size : 0);
    if (source === from) this.#stage.wasRead.set(from, true);
    if (!this.#stage.wasRead.has(path)) this.#stage.wasRead.set(path, false);
    const staged = this.#stage.place(path);
    this.#writeOrCancel(staged, () => {
      if (stats.isDirectory()) mkdirSync(staged, { mode: (stats.mode & 0o777) | 0o700 });
      else if (stats.isFile() && source !== from) linkSync(source, staged);
      else copyEntry(source, staged, stats);
    });
  }

  /** A time that is left out stays as it is. A stage cannot hold the times of a folder that it did not create. */
  setTimes(path: WritablePath, accessedMs: number | undefined, modifiedMs: number | undefined): void {
    const old = this.lstat(path);
    if (old.isDirectory() && this.#locate(path) === path) throw systemError("ENOTSUP", "the folder is not new");
    lutimesSync(this.#stagedCopy(path), (accessedMs ?? old.atimeMs) / 1000, (modifiedMs ?? old.mtimeMs) / 1000);
  }

  /** Stages a file or link as it is, unless it is staged already. Returns the staged copy. */
  #stagedCopy(path: WritablePath): string {
    const at = this.#locate(path);
    if (at !== path) return at;
    const stats = this.lstat(path);
    if (stats.isFile()) accessSync(path, constants.W_OK);
    this.duplicate(path, path);
    if (stats.isFile()) this.#stage.inPlace.set(path, "certain");
    return this.#locate(path);
  }

  #checkFree(path: string): void {
    checkFits(path);
    if (this.typeAt(path)) throw systemError("EEXIST");
    const parent = this.typeAt(dirname(path));
    if (parent !== "directory") throw systemError(parent ? "ENOTDIR" : "ENOENT");
  }

  /** After a failure the stage lacks the entry, and must not land as if the skill had deleted it. */
  #writeOrCancel(staged: string, write: () => void): void {
    try {
      write();
    } catch (error) {
      this.#scope.cancellation.cancel(homeError(staged, error));
      throw error;
    }
  }

  #makeFolders(path: string): void {
    const type = this.typeAt(path);
    if (type === "file") throw systemError("ENOTDIR");
    if (type) return;
    this.#makeFolders(dirname(path));
    this.#charge(path, 0);
    mkdirSync(this.#stage.place(path));
  }

  #charge(path: string, bytes: number): void {
    this.#stagedBytes += ENTRY_BYTES + bytes - (this.#sizes.get(path) ?? 0);
    this.#sizes.set(path, ENTRY_BYTES + bytes);
    if (this.#stagedBytes > this.#scope.limits.memory) throw limitExceeded("memory", this.#scope.limits);
  }

  /**
   * Returns where a path's current content is. The stage notes its state now, so that a later write can detect a
   * conflict.
   */
  #locate(path: string): string {
    if (this.#canWrite) this.#stage.note(path);
    const at = this.#stage.locate(path);
    if (at === undefined) throw systemError("ENOENT");
    return at;
  }
}
