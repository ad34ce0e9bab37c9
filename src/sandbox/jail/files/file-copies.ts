import { constants, mkdirSync, type Stats } from "node:fs";
import { chmod, copyFile, open } from "node:fs/promises";
import { basename, dirname, join, parse, relative, sep } from "node:path";
import type { CallChanges } from "../../../changes/call-changes.js";
import { MB } from "../../../contract/units.js";
import { listItems, listNames, readlinkSync } from "../../../disk/any-name.js";
import { unlessSystemError } from "../../../disk/file-errors.js";
import { hashFile, sha256 } from "../../../disk/files.js";
import { sameFile } from "../../../disk/fingerprints.js";
import { mappedForWriting, openByProc, openForWriting } from "../../../disk/open-files.js";
import { hasFileName, isInside, statOf, temporaryFolders } from "../../../disk/paths.js";
import { copyTree, lstatOf, moveTree, removeTree } from "../../../disk/transaction/entries.js";
import type { Mount } from "../backends/backend.js";
import type { MountPlan } from "./mount-plan.js";
import { sanitize } from "./overlay.js";
import { systemMounts } from "./system-paths.js";

/*
 * A careful program saves a file by writing a temporary one beside it, and renaming that. Neither works on a file that is
 * mounted by itself. So a warm program that may write one file gets a private folder in place of the file's own, with a copy
 * of the file in it. The copy is refreshed before a call, and lands after it like any staged write.
 *
 * A program that keeps a file open, as a database does, would go on using a copy that was replaced or moved away. Its later writes
 * would be lost, so such a program has to be started again.
 */

/** Each entry that the real folder shows takes a mount in the private one. */
const MAX_NEIGHBOURS = 500;
/** A copy of up to this size is compared with the real file after every call. A larger one is only if it was seen mapped. */
const ALWAYS_COMPARED = MB;

/** The real file and its copy, as they were when they were last equal. */
interface Synced {
  real: Stats | undefined;
  copy: Stats | undefined;
  /** Set if the copy has changes that were held, and so are not in the real file. */
  isHeld?: true;
}

/** The write-ahead log of SQLite or DuckDB. It has a meaning only together with the database that it is named after. */
const LOG_ENDING = /[-.]wal$/;
const databaseOf = (path: string): string => path.replace(LOG_ENDING, "");

/** The granted files that get a copy. As for a placeholder, a missing path is a file if its name has an extension. */
export function filesToCopy({ writable, shows }: MountPlan): string[] {
  return writable.filter((path) => {
    const folder = dirname(path);
    const isFile = statOf(path)?.isFile() ?? hasFileName(path);
    if (!isFile || systemMounts().some((mount) => isInside(folder, mount.path))) return false;
    return !shows(folder) || !statOf(folder) || listNames(folder).length <= MAX_NEIGHBOURS;
  });
}

/** Reads through a descriptor, so that a link which the program puts in the file's place is never followed. */
async function stageFile(from: string, to: string): Promise<void> {
  const source = await open(from, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    await copyFile(`/proc/self/fd/${source.fd}`, to);
    await chmod(to, (await source.stat()).mode & 0o777);
  } finally {
    await source.close();
  }
}

/**
 * Whether `name` is a lock or a temporary file that belongs to `file`, and so holds nothing to keep. A backup, a rotated log
 * and SQLite's `-wal` file all hold data.
 */
function isScratchOf(file: string, name: string): boolean {
  const stem = [file, `.${file}`].find((each) => name.startsWith(each));
  const ending = stem === undefined ? "" : name.slice(stem.length);
  const isScratch = /^(?:[.-].*)?[.-](?:lock|lck|pid|te?mp|swp|journal|shm)(?:[.-].*)?$/s.test(ending);
  return isScratch || name === `${parse(file).name}.lock`;
}

export class FileCopies {
  readonly paths: string[];
  /** Set once a file that the program had open was moved away. */
  hasLostOpenFile = false;
  readonly #scratch: () => string;
  readonly #synced = new Map<string, Synced>();
  /** For each folder, the names in its private one that only hold mounts. */
  readonly #mountPoints = new Map<string, Set<string>>();
  /** The copies that the program has had mapped into its memory. */
  readonly #mapped = new Set<string>();
  /** One call may begin while another ends. */
  #queue: Promise<unknown> = Promise.resolve();

  constructor(paths: string[], scratch: () => string) {
    this.paths = paths;
    this.#scratch = scratch;
  }

  /** Returns the plan's mounts, with each file's folder replaced. What that folder showed is mounted into the private one. */
  mountsFor({ mounts, shows }: MountPlan): Mount[] {
    const all = new Map(mounts.filter(({ path }) => !this.paths.includes(path)).map((mount) => [mount.path, mount]));
    const folders = new Set(this.paths.map((path) => dirname(path)));
    for (const folder of folders) {
      for (const item of shows(folder) && statOf(folder) ? listItems(folder) : []) {
        const path = join(folder, item.name);
        // SQLite's `-shm` is an index of the real log, and does not fit a copy.
        if (all.has(path) || this.paths.includes(path.replace(/-shm$/, "")) || this.paths.includes(path)) continue;
        all.set(
          path,
          item.isSymbolicLink() ? { path, access: "link", target: readlinkSync(path) } : { path, access: "read" },
        );
      }
      mkdirSync(this.#privateFolder(folder), { recursive: true });
      all.set(folder, { path: folder, access: "write", source: this.#privateFolder(folder) });
    }
    for (const folder of [...folders].filter((each) => !this.#mountPoints.has(each))) {
      const inner = [...all.keys()].filter((path) => path !== folder && isInside(folder, path));
      this.#mountPoints.set(folder, new Set(inner.map((path) => relative(folder, path).split(sep)[0] as string)));
    }
    return [...all.values()];
  }

  /** Whether the program has changed a copy since it was last synced. */
  get hasChanged(): boolean {
    return this.paths.some((path) => this.#isWritten(path));
  }

  /** Whether the program has a copy open that no longer matches the real file. */
  async isStaleCopyOpen(): Promise<boolean> {
    const stale = this.paths.filter((path) => this.#isStale(path)).map(databaseOf);
    return (
      stale.length > 0 &&
      (await this.#openCopies(this.paths.filter((path) => stale.includes(databaseOf(path))))).length > 0
    );
  }

  /** Notes which copies the program's processes have mapped. */
  noteMappings(pids: number[]): void {
    for (const path of mappedForWriting(pids, this.#statsOfCopies(this.paths))) this.#mapped.add(path);
  }

  /** The granted files that another program has open for writing. */
  inUseOutside(): Promise<string[]> {
    return openForWriting(this.paths);
  }

  /** Gives the program what others have written. A copy that it has changed too, or has open, is left, and is a conflict when it lands. */
  refresh(): Promise<void> {
    return this.#inOrder(() => this.#refresh());
  }

  async #refresh(): Promise<void> {
    const stale = this.paths.filter((path) => this.#isStale(path) && !this.#isWritten(path));
    const open = await this.#openCopies(stale);
    for (const path of stale.filter((each) => !open.includes(each))) {
      const [real, copy] = [lstatOf(path), this.#copyOf(path)];
      // The new copy is made apart and renamed, so that a link which the program left in its place is never followed.
      const fresh = join(this.#scratch(), "fresh");
      if (real?.isFile()) await copyTree(path, fresh);
      removeTree(copy);
      if (real?.isFile()) await moveTree(fresh, copy);
      this.#synced.set(path, { real, copy: lstatOf(copy) });
    }
  }

  /**
   * Stages each changed copy. They land at once if the program still runs, since it goes on from them however the call ends.
   * The program must be paused, or have ended.
   */
  collect(changes: CallChanges, isAlive: boolean): Promise<void> {
    return this.#inOrder(() => this.#collect(changes, isAlive));
  }

  async #collect(changes: CallChanges, isAlive: boolean): Promise<void> {
    const { stage } = changes;
    // Each copy is examined before it is read, so that a write in between counts as a further change.
    const changed = this.paths.filter((path) => this.#isWritten(path) || this.#isWrittenInMemory(path));
    const written = [...changed, ...(await this.#contestedPartners(changed))].map((path) => ({
      path,
      copy: lstatOf(this.#copyOf(path)),
    }));
    for (const { path, copy } of written) {
      const last = this.#synced.get(path) as Synced;
      stage.noteTree(path, (_path, stats) => !sameFile(last.real, stats));
      if (copy?.isFile()) mkdirSync(dirname(path), { recursive: true });
      if (copy?.isFile()) await stageFile(this.#copyOf(path), stage.place(path));
      else stage.remove(path);
      // Unless the change lands, the next refresh gives the program the real file again.
      this.#synced.set(path, { real: last.real, copy, isHeld: true });
    }
    if (written.length === 0 || !isAlive) return;
    await changes.landStaged();
    for (const { path, copy } of written) this.#synced.set(path, { real: lstatOf(path), copy });
  }

  /**
   * A log must not land beside a database that another program has changed or has open, nor a database beside such a log. Returns
   * those other halves. Staging them too makes the whole change a conflict.
   */
  async #contestedPartners(changed: string[]): Promise<string[]> {
    const databases = changed.map(databaseOf);
    const partners = this.paths.filter((path) => !changed.includes(path) && databases.includes(databaseOf(path)));
    const inUse = await openForWriting(partners);
    return partners.filter((path) => inUse.includes(path) || this.#isStale(path));
  }

  /**
   * Stages what else the program left in a private folder, which it had no permission to write. That fails the call, and the
   * files are held.
   */
  async collectOthers({ stage }: CallChanges): Promise<string[]> {
    const others = [...this.#mountPoints].flatMap(([folder, mounted]) => {
      if (temporaryFolders().includes(folder)) return [];
      const own = this.paths.filter((path) => dirname(path) === folder).map((path) => basename(path));
      const names = listNames(this.#privateFolder(folder));
      return names
        .filter((name) => !mounted.has(name) && !own.includes(name) && !own.some((each) => isScratchOf(each, name)))
        .map((name) => join(folder, name));
    });
    this.hasLostOpenFile ||= (await this.#openCopies(others)).length > 0;
    for (const path of others) {
      const staged = stage.place(path);
      await moveTree(this.#copyOf(path), staged);
      const stats = lstatOf(staged);
      if (!stats || !sanitize(stage, path, staged, stats)) stage.remove(path);
    }
    return others;
  }

  #inOrder(step: () => Promise<void>): Promise<void> {
    const done = this.#queue.then(step);
    this.#queue = Promise.allSettled([done]);
    return done;
  }

  #statsOfCopies(paths: string[]): Map<string, Stats> {
    const copies = paths.map((path) => [path, lstatOf(this.#copyOf(path))] as const);
    return new Map(copies.flatMap(([path, stats]) => (stats ? [[path, stats]] : [])));
  }

  async #openCopies(paths: string[]): Promise<string[]> {
    return [...paths.filter((path) => this.#mapped.has(path)), ...(await openByProc(this.#statsOfCopies(paths)))];
  }

  /** A write through a memory map need not change the file's times, so only its content shows it. */
  #isWrittenInMemory(path: string): boolean {
    const [copy, isMapped] = [this.#copyOf(path), this.#mapped.has(path)];
    const stats = lstatOf(copy);
    if (!stats?.isFile() || (stats.size > ALWAYS_COMPARED && !isMapped)) return false;
    // If the real file has changed too, nothing is left to compare with.
    if (this.#isStale(path)) return isMapped;
    return unlessSystemError(() => hashFile(copy) !== hashFile(path)) === true;
  }

  #isStale(path: string): boolean {
    const last = this.#synced.get(path);
    return !last || last.isHeld === true || !sameFile(last.real, lstatOf(path));
  }

  #isWritten(path: string): boolean {
    const last = this.#synced.get(path);
    if (!last) return false;
    const copy = lstatOf(this.#copyOf(path));
    // As root, SQLite sets the owner of a log that it only reads, which changes the log's `ctime`.
    return !sameFile(last.copy, copy && LOG_ENDING.test(path) ? { ...copy, ctimeMs: last.copy?.ctimeMs ?? 0 } : copy);
  }

  #privateFolder(folder: string): string {
    return join(this.#scratch(), `files-${sha256(folder).slice(0, 16)}`);
  }

  #copyOf(path: string): string {
    return join(this.#privateFolder(dirname(path)), basename(path));
  }
}
