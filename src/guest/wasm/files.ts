import type { Ask } from "../../contract/messages.js";
import { fromHost, refuse, unlessMissing } from "./file-error.js";
import { OpenFile, type Stat } from "./open-file.js";

export interface DirectoryEntry {
  name: string;
  type: "file" | "directory" | "link";
}

export interface OpenMode {
  create?: boolean;
  exclusive?: boolean;
  truncate?: boolean;
  directory?: boolean;
  write?: boolean;
}

/** A file, or without `data` a folder. */
type Copy = { path: string; data?: Uint8Array };

/** Normalizes a path. It may be absolute or leave its folder, because the host checks every path against the grant. */
export function resolvePath(folder: string, path: string): string {
  if (path === "") refuse("ENOENT");
  const whole = path.startsWith("/") ? path : `${folder}/${path}`;
  const segments: string[] = [];
  for (const segment of whole.split("/")) {
    if (segment === ".." && segments.length > 0 && segments.at(-1) !== "..") segments.pop();
    else if (segment !== "" && segment !== ".") segments.push(segment);
  }
  return (whole.startsWith("/") ? "/" : "") + segments.join("/") || ".";
}

/** Derives an inode number from a path with FNV-1a, because programs compare inodes to tell files apart. */
export function inodeOf(path: string): bigint {
  let hash = 0xcbf29ce484222325n;
  for (let at = 0; at < path.length; at++)
    hash = BigInt.asUintN(64, (hash ^ BigInt(path.charCodeAt(at))) * 0x100000001b3n);
  return hash;
}

/** The file operations of WASI, made from the host's file capabilities. */
export class WasiFiles {
  readonly #ask: Ask;
  readonly #maxBytes: number;
  readonly #open = new Map<string, OpenFile>();

  constructor(ask: Ask, maxBytes: number) {
    this.#ask = <Value>(operation: string, args: Record<string, unknown>) =>
      ask<Value>(operation, args).catch(fromHost);
    this.#maxBytes = maxBytes;
  }

  async stat(path: string): Promise<Stat> {
    return this.#open.get(path)?.stat ?? (await this.#ask("fs.stat", { path }));
  }

  list(path: string): Promise<DirectoryEntry[]> {
    return this.#ask("fs.readdir", { path });
  }

  /** Returns `undefined` for a folder. */
  async open(path: string, mode: OpenMode): Promise<OpenFile | undefined> {
    const replaces = mode.create && mode.truncate && !mode.exclusive && !mode.directory;
    const found = replaces ? undefined : await this.stat(path).catch(unlessMissing);
    if (!found && (!mode.create || mode.directory)) refuse("ENOENT");
    if (found && mode.create && mode.exclusive) refuse("EEXIST");
    if (found?.type === "directory") return mode.write || mode.truncate ? refuse("EISDIR") : undefined;
    if (mode.directory) refuse("ENOTDIR");
    const empties = !found || mode.truncate;
    if (empties) await this.#ask("fs.writeFile", { path, data: "" });
    const stat: Stat = found ?? { type: "file", size: 0, modifiedMs: Date.now() };
    const file = this.#open.get(path) ?? new OpenFile(path, stat, this.#ask, this.#maxBytes);
    if (empties) file.emptied();
    file.users++;
    this.#open.set(path, file);
    return file;
  }

  async close(file: OpenFile): Promise<void> {
    if (file.users === 1) await file.flush();
    this.release(file);
  }

  /** A file with unsent changes stays in the table, so that the end of the call flushes it. */
  release(file: OpenFile): void {
    if (--file.users === 0 && !file.isChanged && file.path !== undefined) this.#open.delete(file.path);
  }

  async flush(): Promise<void> {
    for (const file of this.#open.values()) await file.flush();
  }

  async makeFolder(path: string): Promise<void> {
    if (await this.stat(path).catch(unlessMissing)) refuse("EEXIST");
    await this.#ask("fs.mkdir", { path });
  }

  async removeFolder(path: string): Promise<void> {
    if ((await this.list(path)).length > 0) refuse("ENOTEMPTY");
    await this.#ask("fs.remove", { path });
  }

  async unlink(path: string): Promise<void> {
    if ((await this.stat(path).catch(unlessMissing))?.type === "directory") refuse("EISDIR");
    await this.#open.get(path)?.hold();
    await this.#ask("fs.remove", { path });
    this.#forget(path);
  }

  /** Copies first and removes afterwards, so that a denial midway loses nothing. */
  async rename(from: string, to: string): Promise<void> {
    const { type } = await this.stat(from);
    if (from === to) return;
    if (to.startsWith(`${from}/`)) refuse("EINVAL");
    const replaced = await this.stat(to).catch(unlessMissing);
    if (replaced && replaced.type !== type) refuse(type === "file" ? "EISDIR" : "ENOTDIR");
    if (replaced?.type === "directory" && (await this.list(to)).length > 0) refuse("ENOTEMPTY");
    await this.flush();
    await this.#open.get(to)?.hold();
    const copies = await this.#collect(from, to, type);
    await this.#write(copies);
    this.#forget(to);
    await this.#ask("fs.remove", { path: from });
    // If both paths resolve to the same file, the removal deleted the copy too.
    if (!(await this.stat(to).catch(unlessMissing))) await this.#write(copies);
    for (const [path, file] of [...this.#open]) {
      if (path !== from && !path.startsWith(`${from}/`)) continue;
      this.#open.delete(path);
      file.path = to + path.slice(from.length);
      this.#open.set(file.path, file);
    }
  }

  async #collect(from: string, to: string, type: DirectoryEntry["type"]): Promise<Copy[]> {
    if (type === "link") refuse("ENOTSUP");
    if (type === "file") return [{ path: to, data: await this.#ask("fs.readFile", { path: from }) }];
    const copies: Copy[][] = [[{ path: to }]];
    for (const entry of await this.list(from))
      copies.push(await this.#collect(`${from}/${entry.name}`, `${to}/${entry.name}`, entry.type));
    return copies.flat();
  }

  async #write(copies: Copy[]): Promise<void> {
    for (const copy of copies) await this.#ask(copy.data ? "fs.writeFile" : "fs.mkdir", copy);
  }

  #forget(path: string): void {
    const file = this.#open.get(path);
    if (file) file.path = undefined;
    this.#open.delete(path);
  }
}
