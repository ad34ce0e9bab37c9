import { lstatSync, type Stats } from "node:fs";
import { join } from "node:path";
import { systemCode } from "../../contract/errors.js";
import {
  chmod,
  chmodSync,
  chownSync,
  copyFile,
  linkSync,
  listItems,
  listNames,
  mkdir,
  readlinkSync,
  renameSync,
  rmSync,
  symlinkSync,
  systemPath,
  utimes,
} from "../any-name.js";
import { unlessSystemError } from "../file-errors.js";
import { statOf } from "../paths.js";

/** What is at a path, described only by attributes that survive a rename or an exact copy. */
export interface FileEntry {
  kind: "file" | "folder" | "link" | "special";
  mode: number;
  size: number;
  mtimeMs: number;
  /** Where a link leads. */
  target?: string;
}

/** A copy keeps a file's time only to the microsecond. */
const TIME_TOLERANCE_MS = 0.01;

/** `lstat`, but returns `undefined` for a path that does not exist. */
export const lstatOf = (path: string): Stats | undefined => statOf(path, lstatSync);

export function entryOf(path: string, stats: Stats): FileEntry {
  const { size, mtimeMs } = stats;
  const mode = stats.mode & 0o7777;
  if (stats.isSymbolicLink()) return { kind: "link", mode, size, mtimeMs, target: readlinkSync(path) };
  return { kind: stats.isFile() ? "file" : stats.isDirectory() ? "folder" : "special", mode, size, mtimeMs };
}

export function entryAt(path: string): FileEntry | undefined {
  const stats = lstatOf(path);
  return stats && entryOf(path, stats);
}

/** Two folders are the same entry whatever they hold, since each thing in them is compared on its own. */
export function isSameEntry(a: FileEntry | undefined, b: FileEntry | undefined): boolean {
  if (!a || !b || a.kind !== b.kind) return a === b;
  if (a.kind === "link") return a.target === b.target;
  if (a.mode !== b.mode) return false;
  return a.kind !== "file" || (a.size === b.size && Math.abs(a.mtimeMs - b.mtimeMs) < TIME_TOLERANCE_MS);
}

/** Everything at and under a path, parents first, by the rest of its path (`""` or `/a/b`). Links are not followed. */
export function listTree(root: string): Map<string, Stats> {
  const top = lstatOf(root);
  const found = new Map<string, Stats>(top && [["", top]]);
  for (const [rest, stats] of found) {
    if (!stats.isDirectory()) continue;
    for (const name of listNames(root + rest)) {
      const inner = lstatOf(`${root}${rest}/${name}`);
      if (inner) found.set(`${rest}/${name}`, inner);
    }
  }
  return found;
}

function openFolders(folder: string): void {
  chmodSync(folder, 0o700);
  for (const item of listItems(folder)) if (item.isDirectory()) openFolders(join(folder, item.name));
}

/** Removes one of Skillcell's own trees, in which a program may have left folders that even their owner cannot enter. */
export function removeTree(path: string): void {
  try {
    rmSync(path, { recursive: true, force: true });
  } catch (error) {
    if (!["EACCES", "EPERM", "ENOTEMPTY"].includes(systemCode(error) ?? "")) throw error;
    openFolders(path);
    rmSync(path, { recursive: true, force: true });
  }
}

/** Gives a new file the owner and group of the one that it stands for, as far as this user may. Set its mode afterwards. */
export function keepOwner(path: string, { uid, gid }: Stats): void {
  const isRoot = process.getuid?.() === 0;
  if (isRoot ? uid !== 0 || gid !== 0 : gid !== process.getgid?.() && process.getgroups?.().includes(gid))
    chownSync(path, isRoot ? uid : -1, gid);
}

/** Links to an earlier copy of the same file, if there is one within reach. Otherwise remembers `to` as that copy. */
function linkToCopy({ dev, ino, nlink }: Stats, to: string, copies: Map<string, string>): boolean {
  if (nlink === 1) return false;
  const earlier = copies.get(`${dev} ${ino}`);
  copies.set(`${dev} ${ino}`, to);
  return earlier !== undefined && unlessSystemError(() => linkSync(earlier, to) ?? true) === true;
}

/**
 * Copies a tree with its modes, times and links, without reading any file into memory or blocking the thread. Calls that
 * share `copies` keep the hard links between their trees too.
 */
export async function copyTree(from: string, to: string, copies = new Map<string, string>()): Promise<void> {
  const stats = lstatSync(systemPath(from));
  if (stats.isSymbolicLink()) return symlinkSync(readlinkSync(from), to);
  if (stats.isDirectory()) {
    await mkdir(to);
    for (const name of listNames(from)) await copyTree(join(from, name), join(to, name), copies);
  } else if (stats.isFile() && !linkToCopy(stats, to, copies)) await copyFile(from, to);
  else return;
  keepOwner(to, stats);
  await chmod(to, stats.mode & 0o7777);
  await utimes(to, stats.atimeMs / 1000, stats.mtimeMs / 1000);
}

/** Renames a tree, or copies it where the two paths are on different file systems. */
export async function moveTree(from: string, to: string): Promise<void> {
  try {
    renameSync(from, to);
  } catch (error) {
    if (systemCode(error) !== "EXDEV") throw error;
    await copyTree(from, to);
    removeTree(from);
  }
}
