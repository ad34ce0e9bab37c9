import type { Stats } from "node:fs";
import { basename, dirname, join, parse, resolve, sep } from "node:path";
import { listItems, listNames, mkdirSync, readlinkSync } from "../disk/any-name.js";
import { isBehindLink, isInside, realPath } from "../disk/paths.js";
import { entryOf, type FileEntry, listTree, lstatOf, removeTree } from "../disk/transaction/entries.js";
import type { TransactionStep } from "../disk/transaction/transaction.js";

/** One path that a stage would create, change or delete. */
export interface StagedChange {
  path: string;
  before?: FileEntry;
  after?: FileEntry;
  /** Where the old content is kept once the change has landed, and where the new content is until then. */
  oldAt?: string;
  newAt?: string;
  /** Set in a stored set for a file that is secret only through what lies around it, which may be gone later. */
  isSecret?: boolean;
}

export interface FolderItem {
  name: string;
  type: "file" | "directory" | "link";
}

const MAX_LINKS = 40;

function isUnchanged(seen: Stats | undefined, now: Stats | undefined): boolean {
  if (!seen || !now) return seen === now;
  if (seen.isDirectory()) return now.isDirectory();
  return seen.ino === now.ino && seen.size === now.size && seen.mtimeMs === now.mtimeMs && seen.ctimeMs === now.ctimeMs;
}

/**
 * Changes to files that have not landed yet. New content lies in a private folder, and `locate` provides the view of the
 * disk with those changes made. The stage also remembers what the changes were based on, to detect conflicts.
 */
export class Stage {
  /** For each replaced path, where its new entry is, or `null` if it is deleted. No key lies under another. */
  readonly replaced = new Map<string, string | null>();
  /** Modes to set on folders at the end. */
  readonly modes = new Map<string, number>();
  /** The replaced files that were opened and written, as opposed to deleted or renamed over. Their hard links follow. */
  readonly inPlace = new Map<string, "certain" | "possible">();
  /** The paths whose entries were taken from the user's folders, after a program wrote there directly. */
  readonly movedOut = new Set<string>();
  /** For each file that a cell has read or written, whether it read the file first. */
  readonly wasRead = new Map<string, boolean>();
  readonly #makeFolder: () => string;
  readonly #seen = new Map<string, Stats | undefined | "stale">();
  #folder: string | undefined;
  #count = 0;

  /** `makeFolder` is called once, when something is first staged. */
  constructor(makeFolder: () => string) {
    this.#makeFolder = makeFolder;
  }

  get isEmpty(): boolean {
    return this.replaced.size === 0 && this.modes.size === 0;
  }

  get hasFolder(): boolean {
    return this.#folder !== undefined;
  }

  get folder(): string {
    if (this.#folder === undefined) {
      this.#folder = this.#makeFolder();
      for (const name of ["new", "old"]) mkdirSync(join(this.#folder, name), { recursive: true });
    }
    return this.#folder;
  }

  /** Empties the stage once its changes have landed or been held. Returns the folder that it had. */
  restart(): string {
    const { folder } = this;
    // What was only read still has to be unchanged when it is written later.
    for (const path of this.#seen.keys()) if (this.#replacedAbove(path) !== undefined) this.#seen.delete(path);
    this.replaced.clear();
    this.modes.clear();
    this.inPlace.clear();
    this.movedOut.clear();
    this.#folder = undefined;
    return folder;
  }

  /** An unused path in the stage's folder. */
  freePath(): string {
    return join(this.folder, "new", String(this.#count++));
  }

  /**
   * Where the content of a real path is in this view, or `undefined` if it is deleted. Nothing is under a staged link: the system
   * would follow that out of the stage, to files that no check has covered.
   */
  locate(path: string): string | undefined {
    const top = this.#replacedAbove(path);
    if (top === undefined) return path;
    const staged = this.replaced.get(top);
    if (!staged) return undefined;
    const at = staged + path.slice(top.length);
    for (let above = dirname(at); above.length >= staged.length; above = dirname(above))
      if (lstatOf(above)?.isSymbolicLink()) return undefined;
    return at;
  }

  lstatOf(path: string): Stats | undefined {
    const at = this.locate(path);
    return at === undefined ? undefined : lstatOf(at);
  }

  /** Where a path leads in this view, with staged links followed and deleted ones not. */
  readonly follow = (path: string, budget = { links: MAX_LINKS }): string => {
    if (this.replaced.size === 0) return realPath(path);
    let here = parse(path).root;
    const segments = path.slice(here.length).split(sep);
    for (const [at, segment] of segments.entries()) {
      const entry = join(here, segment);
      const stats = this.lstatOf(entry);
      if (!stats) return join(entry, segments.slice(at + 1).join(sep));
      if (!stats.isSymbolicLink()) here = this.locate(entry) === entry ? realPath(entry) : entry;
      else if (budget.links-- > 0) here = this.follow(resolve(here, readlinkSync(this.locate(entry) ?? "")), budget);
      else throw Object.assign(new Error("ELOOP"), { code: "ELOOP" });
    }
    return here;
  };

  list(path: string): FolderItem[] {
    const at = this.locate(path);
    if (at === undefined) throw Object.assign(new Error("ENOENT"), { code: "ENOENT" });
    const typeOf = (item: Pick<Stats, "isSymbolicLink" | "isDirectory">) =>
      item.isSymbolicLink() ? "link" : item.isDirectory() ? "directory" : "file";
    const items = new Map<string, FolderItem["type"]>();
    for (const item of listItems(at)) items.set(item.name, typeOf(item));
    for (const [other, staged] of this.replaced) {
      if (dirname(other) !== path) continue;
      const stats = staged && lstatOf(staged);
      if (stats) items.set(basename(other), typeOf(stats));
      else items.delete(basename(other));
    }
    return Array.from(items, ([name, type]) => ({ name, type })).sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  /** Clears a path, and returns where to create its new entry. The path's parent must be a folder in this view. */
  place(path: string): string {
    this.remove(path);
    const top = this.#replacedAbove(dirname(path));
    const inTree = top && this.locate(path);
    if (inTree) return inTree;
    if (top) throw Object.assign(new Error("ENOTDIR"), { code: "ENOTDIR" });
    const staged = this.freePath();
    this.replaced.set(path, staged);
    return staged;
  }

  remove(path: string): void {
    const at = this.locate(path);
    if (at === undefined) return;
    this.inPlace.delete(path);
    const stats = lstatOf(at);
    const isFolder = stats?.isDirectory();
    if (isFolder) for (const other of this.modes.keys()) if (isInside(path, other)) this.modes.delete(other);
    if (at !== path && stats) removeTree(at);
    if (this.#replacedAbove(dirname(path)) !== undefined) return;
    if (isFolder) for (const other of this.replaced.keys()) if (isInside(path, other)) this.replaced.delete(other);
    if (this.noteTree(path)) this.replaced.set(path, null);
    else this.replaced.delete(path);
  }

  /** Remembers what a real path holds now, unless that was remembered before. */
  note(path: string): void {
    if (!this.#seen.has(path)) this.#seen.set(path, lstatOf(path));
  }

  /** Like `note`, for a whole tree. `isStale` identifies entries that have already changed. Returns whether the path exists. */
  noteTree(
    path: string,
    isStale?: (path: string, stats: Stats | undefined) => boolean,
    tree = listTree(path),
  ): boolean {
    for (const [rest, stats] of tree.size > 0 ? tree : [["", undefined] as const]) {
      const each = path + rest;
      if (!this.#seen.has(each) && (stats || isStale?.(each, stats)))
        this.#seen.set(each, isStale?.(each, stats) ? "stale" : stats);
    }
    return tree.size > 0;
  }

  /** Two calls may each create the same folder. The later one then adds its entries to it. Returns whether any was merged. */
  mergeFolders(): boolean {
    let isMerged = false;
    for (const [path, staged] of this.replaced) {
      if (!staged || this.#seen.get(path) || !lstatOf(path)?.isDirectory() || !lstatOf(staged)?.isDirectory()) continue;
      this.replaced.delete(path);
      for (const name of listNames(staged)) this.replaced.set(join(path, name), join(staged, name));
      isMerged = true;
    }
    return isMerged;
  }

  /** The paths that get new content and were seen to exist. Anything that has appeared at another path is a conflict. */
  overwritten(): string[] {
    return [...this.replaced.keys()].filter((path) => this.replaced.get(path) && this.#seen.get(path));
  }

  steps(): TransactionStep[] {
    const old = join(this.folder, "old");
    return [
      ...Array.from(this.replaced, ([path, staged], at) => ({
        path,
        staged: staged ?? undefined,
        keep: old + sep + at,
      })),
      ...Array.from(this.modes, ([path, mode]) => ({ path, mode })),
    ];
  }

  /** Compares the stage with the disk as it is now. A conflict is a path that differs from what was remembered of it. */
  compare(): { changes: StagedChange[]; conflicts: string[] } {
    const changes: StagedChange[] = [];
    const conflicts: string[] = [];
    const isMoved = new Map<string, boolean>();
    const modes = new Map(this.modes);
    for (const step of this.steps()) {
      if ("mode" in step) continue;
      const parent = dirname(step.path);
      // A link that has appeared on the way would lead the write out of what was checked.
      if (!isMoved.has(parent)) isMoved.set(parent, isBehindLink(step.path));
      if (isMoved.get(parent)) conflicts.push(step.path);
      const [olds, news] = [listTree(step.path), step.staged ? listTree(step.staged) : new Map<string, Stats>()];
      for (const rest of new Set([...olds.keys(), ...news.keys()])) {
        const [path, was, is] = [step.path + rest, olds.get(rest), news.get(rest)];
        const seen = this.#seen.get(path);
        if (seen === "stale" || !isUnchanged(seen, was)) conflicts.push(path);
        const [oldAt, newAt] = [was && step.keep + rest, is && step.staged + rest];
        const after = is && entryOf(newAt as string, is);
        if (after?.kind === "folder") after.mode = modes.get(path) ?? after.mode;
        modes.delete(path);
        changes.push({ path, before: was && entryOf(path, was), after, oldAt, newAt });
      }
    }
    for (const [path, mode] of modes) {
      const stats = lstatOf(path);
      const before = stats?.isDirectory() ? entryOf(path, stats) : undefined;
      if (!before || realPath(path) !== path) conflicts.push(path);
      else if (before.mode !== mode) changes.push({ path, before, after: { ...before, mode } });
    }
    return { changes, conflicts };
  }

  #replacedAbove(path: string): string | undefined {
    if (this.replaced.size === 0) return undefined;
    for (let each = path; ; each = dirname(each)) {
      if (this.replaced.has(each)) return each;
      if (dirname(each) === each) return undefined;
    }
  }
}
