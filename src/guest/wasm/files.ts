import type { Ask } from "../../contract/messages.js";
import type { Lookup } from "../../contract/wasm.js";
import { wallNs } from "./clock.js";
import { fromHost, refuse } from "./file-error.js";
import { type HostStat, type Inode, OpenFile, type Times } from "./open-file.js";

export interface DirectoryEntry {
  name: string;
  type: HostStat["type"];
}

export interface Stat extends Required<Times> {
  type: HostStat["type"];
  size: number;
  inode: bigint;
  links: number;
}

export interface OpenMode {
  create?: boolean;
  exclusive?: boolean;
  truncate?: boolean;
  directory?: boolean;
  write?: boolean;
}

/** A folder's descriptor. */
export interface Folder {
  path: string;
  isPreopen?: boolean;
}

/** A path as a program wrote it, normalized. A trailing slash requires a folder. */
export interface Place {
  path: string;
  hasSlash: boolean;
}

/**
 * Normalizes a path. From a preopened folder it may be absolute or lead upwards, because the host checks every path
 * against the grant. From a folder that the program opened it must stay inside, as WASI requires.
 */
export function placeAt({ path: folder, isPreopen }: Folder, path: string): Place {
  if (path === "") refuse("ENOENT");
  if (!isPreopen && /^(?:\/|\.\.(?:\/|$))/.test(normalize(path))) refuse("ENOTCAPABLE");
  return { path: normalize(path.startsWith("/") ? path : `${folder}/${path}`), hasSlash: /\/\.?$/.test(path) };
}

function normalize(path: string): string {
  const segments: string[] = [];
  for (const segment of path.split("/")) {
    if (segment === ".." && segments.length > 0 && segments.at(-1) !== "..") segments.pop();
    else if (segment !== "" && segment !== ".") segments.push(segment);
  }
  return (path.startsWith("/") ? "/" : "") + segments.join("/") || ".";
}

const isWithin = (folder: string, path: string): boolean => path === folder || path.startsWith(`${folder}/`);

/** Derives an inode number from a path with FNV-1a, because programs compare inodes to tell files apart. */
function hashOf(path: string): bigint {
  let hash = 0xcbf29ce484222325n;
  for (let at = 0; at < path.length; at++)
    hash = BigInt.asUintN(64, (hash ^ BigInt(path.charCodeAt(at))) * 0x100000001b3n);
  return hash;
}

const EMPTY: HostStat = { type: "file", size: 0, modifiedMs: 0 };

/** The time of access is that of modification unless the program set it, so that reading never changes an answer. */
function describe({ number, names, times }: Inode, { type, size, modifiedMs }: HostStat): Stat {
  const modified = times.modified ?? wallNs(Math.max(0, modifiedMs));
  return { type, size, inode: number, links: names.size, modified, accessed: times.accessed ?? modified };
}

/**
 * The file operations of WASI, made from the host's file capabilities. Each first asks the host where its path leads, so
 * that all the paths to one file share its open state.
 */
export class WasiFiles {
  readonly #ask: Ask;
  readonly #maxBytes: number;
  /** The files that this call has opened, linked, renamed or given times, by resolved path. */
  readonly #inodes = new Map<string, Inode>();
  /** Numbers that renames and links took away from their paths. A new file at such a path needs another. */
  readonly #takenNumbers = new Set<bigint>();

  constructor(ask: Ask, maxBytes: number) {
    this.#ask = <Value>(operation: string, args: Record<string, unknown>) =>
      ask<Value>(operation, args).catch(fromHost);
    this.#maxBytes = maxBytes;
  }

  async stat(place: Place, follow: boolean): Promise<Stat> {
    const { path, stat } = await this.#existing(place, follow || place.hasSlash);
    const inode = this.#inodeAt(path);
    return describe(inode, inode.open?.stat ?? stat);
  }

  /** Describes an open file, or the folder at a resolved path. */
  async statOf(opened: OpenFile | string): Promise<Stat> {
    if (typeof opened === "string") return this.stat({ path: opened, hasSlash: true }, true);
    return describe(opened.inode, opened.stat);
  }

  numberIn(folder: string, name: string): bigint {
    return this.#inodeAt(normalize(`${folder}/${name}`)).number;
  }

  list(path: string): Promise<DirectoryEntry[]> {
    return this.#ask("fs.readdir", { path });
  }

  /** Returns the resolved path for a folder. */
  async open(place: Place, follow: boolean, mode: OpenMode): Promise<OpenFile | string> {
    const isFollowed = (follow || place.hasSlash) && !(mode.create && mode.exclusive);
    const { path, stat } = await this.#lookup(place, isFollowed, mode.create && (mode.truncate || mode.write));
    if (!stat && (!mode.create || mode.directory || place.hasSlash)) refuse("ENOENT");
    if (stat && mode.create && mode.exclusive) refuse("EEXIST");
    if (stat?.type === "link") refuse("ELOOP");
    if (stat?.type === "directory") return mode.write || mode.truncate ? refuse("EISDIR") : path;
    if (mode.directory) refuse("ENOTDIR");
    const empties = !stat || mode.truncate;
    if (empties) await this.#ask("fs.writeFile", { path, data: new Uint8Array() });
    const inode = this.#remember(path);
    inode.open ??= new OpenFile(path, inode, stat ?? EMPTY, this.#ask, this.#maxBytes);
    if (empties) inode.open.emptied();
    inode.open.users++;
    return inode.open;
  }

  async close(file: OpenFile): Promise<void> {
    if (file.users === 1) await file.flush();
    this.release(file);
  }

  /** A file with unsent changes stays open, so that the end of the call flushes it. */
  release(file: OpenFile): void {
    if (--file.users === 0 && !file.isChanged) file.inode.open = undefined;
  }

  async flush(): Promise<void> {
    for (const { open } of this.#inodes.values()) await open?.flush();
  }

  async makeFolder(place: Place): Promise<void> {
    const { path, stat } = await this.#lookup({ ...place, hasSlash: false }, false);
    if (stat) refuse("EEXIST");
    await this.#ask("fs.mkdir", { path });
  }

  async removeFolder(place: Place): Promise<void> {
    const { path } = await this.#existing({ ...place, hasSlash: true }, false, true);
    if ((await this.list(path)).length > 0) refuse("ENOTEMPTY");
    await this.#ask("fs.remove", { path });
    this.#forget(path);
  }

  async unlink(place: Place): Promise<void> {
    const { path, stat } = await this.#existing(place, false, true);
    if (stat.type === "directory") refuse("EISDIR");
    await this.#inodes.get(path)?.open?.hold();
    await this.#ask("fs.remove", { path });
    this.#forget(path);
  }

  async rename(source: Place, destination: Place): Promise<void> {
    const { path: from, stat } = await this.#existing(source, false, true);
    const { path: to, stat: replaced } = await this.#lookup(destination, false, true);
    const isFolder = stat.type === "directory";
    if (destination.hasSlash && !isFolder) refuse("ENOTDIR");
    if (from === to) return this.#changeCase(from, destination.path);
    if (isWithin(from, to)) refuse("EINVAL");
    if (replaced && isFolder !== (replaced.type === "directory")) refuse(isFolder ? "ENOTDIR" : "EISDIR");
    if (replaced && isFolder && (await this.list(to)).length > 0) refuse("ENOTEMPTY");
    await this.#inodes.get(to)?.open?.hold();
    await this.#move(from, to);
  }

  async readLink(place: Place): Promise<string> {
    return (await this.#existing(place, place.hasSlash)).target ?? refuse("EINVAL");
  }

  async symlink(target: string, place: Place): Promise<void> {
    await this.#ask("fs.symlink", { path: await this.#newName(place), target });
  }

  async link(source: Place, follow: boolean, destination: Place): Promise<void> {
    const { path: from } = await this.#existing(source, follow, true);
    const path = await this.#newName(destination);
    await this.#ask("fs.link", { from, path });
    this.#addName(this.#remember(from), path);
  }

  async setTimesAt(place: Place, follow: boolean, times: Times): Promise<void> {
    await this.setTimes((await this.#existing(place, follow || place.hasSlash, true)).path, times);
  }

  /** Sets the times of an open file, or of whatever is at a resolved path. */
  async setTimes(opened: OpenFile | string, { accessed, modified }: Times): Promise<void> {
    const [path, inode] = typeof opened === "string" ? [opened, this.#remember(opened)] : [opened.path, opened.inode];
    // A later flush would set the time of modification anew.
    await inode.open?.flush();
    const before = await this.#timesOf(inode, path);
    const [accessedMs, modifiedMs] = [accessed, modified].map((ns) =>
      ns === undefined ? undefined : Number(ns / 1000n) / 1000,
    );
    if (path !== undefined) await this.#ask("fs.setTimes", { path, accessedMs, modifiedMs });
    inode.times = { accessed: accessed ?? before.accessed, modified: modified ?? before.modified };
  }

  async #timesOf(inode: Inode, path: string | undefined): Promise<Times> {
    if (inode.open) return describe(inode, inode.open.stat);
    return path === undefined
      ? {}
      : describe(inode, (await this.#existing({ path, hasSlash: false }, false, true)).stat);
  }

  /** With `writes`, the host checks the path as for a write, so that a denial names the permission that is needed. */
  async #lookup({ path, hasSlash }: Place, follow: boolean, writes = false): Promise<Lookup> {
    const found = await this.#ask<Lookup>("fs.lookup", { path, follow, writes });
    return hasSlash && found.stat && found.stat.type !== "directory" ? refuse("ENOTDIR") : found;
  }

  async #existing(place: Place, follow: boolean, writes = false): Promise<Lookup & { stat: HostStat }> {
    const { stat, ...found } = await this.#lookup(place, follow, writes);
    return { ...found, stat: stat ?? refuse("ENOENT") };
  }

  async #newName(place: Place): Promise<string> {
    const { path, stat } = await this.#lookup({ ...place, hasSlash: false }, false, true);
    return stat ? refuse("EEXIST") : place.hasSlash ? refuse("ENOENT") : path;
  }

  /** Where the file system ignores letter case, both spellings are one path, so the file moves by way of a third. */
  async #changeCase(from: string, wanted: string): Promise<void> {
    if (wanted === from || wanted.toLowerCase() !== from.toLowerCase()) return;
    const between = `${from}.${hashOf(from).toString(36)}`;
    await this.#move(from, between);
    await this.#move(between, wanted);
  }

  /** Duplicates first and removes afterwards, so that a denial loses nothing. */
  async #move(from: string, to: string): Promise<void> {
    await this.#ask("fs.duplicate", { from, path: to });
    this.#forget(to);
    await this.#ask("fs.remove", { path: from });
    this.#remember(from);
    for (const [path, inode] of [...this.#inodes]) {
      if (!isWithin(from, path)) continue;
      this.#addName(inode, to + path.slice(from.length));
      this.#forget(path);
    }
  }

  #inodeAt(path: string): Inode {
    const known = this.#inodes.get(path);
    if (known) return known;
    let number = hashOf(path);
    while (this.#takenNumbers.has(number)) number = hashOf(String(number));
    return { number, names: new Set([path]), times: {} };
  }

  #remember(path: string): Inode {
    const inode = this.#inodeAt(path);
    this.#inodes.set(path, inode);
    return inode;
  }

  #addName(inode: Inode, path: string): void {
    inode.names.add(path);
    this.#inodes.set(path, inode);
    this.#takenNumbers.add(inode.number);
  }

  /** An open file carries on under one of its other names, or with none. */
  #forget(path: string): void {
    const inode = this.#inodes.get(path);
    this.#inodes.delete(path);
    inode?.names.delete(path);
    if (inode?.open?.path === path) [inode.open.path] = inode.names;
  }
}
