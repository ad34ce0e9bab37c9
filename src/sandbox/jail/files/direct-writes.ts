import type { Dirent, Stats } from "node:fs";
import { dirname, join } from "node:path";
import type { CallChanges } from "../../../changes/call-changes.js";
import { stateFile, storeSet } from "../../../changes/change-sets.js";
import { betweenCommits, commitSteps } from "../../../changes/commit.js";
import { clearNotices } from "../../../changes/overwrites.js";
import { Stage, type StagedChange } from "../../../changes/stage.js";
import { listChanges } from "../../../changes/summary.js";
import { systemCode } from "../../../contract/errors.js";
import { chmodSync, listItems, symlinkSync, writeFileSync } from "../../../disk/any-name.js";
import { sha256 } from "../../../disk/files.js";
import { CLOCK_TICK_MS, isSettled, sameFile } from "../../../disk/fingerprints.js";
import { acquireLock } from "../../../disk/mutex.js";
import { isBehindLink, isInside } from "../../../disk/paths.js";
import { TimeSlices } from "../../../disk/time-slices.js";
import {
  copyTree,
  entryAt,
  entryOf,
  type FileEntry,
  isSameEntry,
  lstatOf,
  removeTree,
} from "../../../disk/transaction/entries.js";
import type { TransactionStep } from "../../../disk/transaction/transaction.js";
import type { ListedItem } from "./listings.js";
import { isEmpty } from "./placeholders.js";
import type { Survey } from "./survey.js";

/** A larger file is not copied before each call, and so cannot be restored. */
const MAX_BACKUP_BYTES = 2 ** 30;

/** What is known of a jail that cannot stage, before its program starts. */
export interface DirectJail {
  /** Why it cannot stage. */
  reason: string;
  survey: Survey;
  isWritable(path: string): boolean;
  /** The granted paths that were made empty for the jail, and count as absent. */
  placeholders: string[];
  /** Whether to look at every file afterwards, and not only in folders whose entries have changed. */
  isThorough: boolean;
  /** The jail's calls that have begun and not ended. A server takes several at once. */
  open: Set<DirectWrites>;
}

/** A program may hide what it made in a folder that it then closes to its own user. */
function listOpened(folder: string, { mode }: Stats): Dirent[] {
  try {
    if ((mode & 0o500) !== 0o500) chmodSync(folder, mode | 0o500);
    return listItems(folder);
  } catch (error) {
    if (systemCode(error) === undefined) throw error;
    return [];
  }
}

/** A path cannot be put back where the program has replaced a folder above it with a link or a file. */
function isReachable(path: string): boolean {
  let above = dirname(path);
  while (!lstatOf(above)) above = dirname(above);
  return !isBehindLink(path) && lstatOf(above)?.isDirectory() === true;
}

/**
 * Protects the user's files from a program whose writes are not staged. Files that the call names are backed up first,
 * so that a failure or an undo can restore them. Afterwards the folders are compared with the survey, and new protected
 * paths are moved out. The comparison cannot tell the program's changes from anyone else's, so other changed files are
 * listed but never restored.
 */
export class DirectWrites {
  readonly #jail: DirectJail;
  readonly #backups: Stage;
  readonly #named = new Map<string, Pick<StagedChange, "before" | "oldAt">>();
  readonly #releases: (() => void)[] = [];
  #found: StagedChange[] = [];
  #startedMs = 0;
  /** Whether the program served another call meanwhile, whose writes cannot be told from this call's. */
  #wasShared = false;

  constructor(jail: DirectJail, changes: CallChanges) {
    this.#jail = jail;
    this.#backups = new Stage(changes.makeFolder);
  }

  /** `named` has the real paths that the call's input or command line names. */
  async begin(named: string[], { context, ticket, direct }: CallChanges, signal: AbortSignal): Promise<void> {
    const paths = [...new Set([...named, ...this.#jail.placeholders])].filter(this.#jail.isWritable).sort();
    for (const path of context.locksFiles() ? paths.filter((each) => lstatOf(each)?.isFile()) : []) {
      const lock = join(context.home, "locks", sha256(path).slice(0, 32));
      this.#releases.push(await acquireLock(lock, signal, Number.POSITIVE_INFINITY));
    }
    const { open } = this.#jail;
    if (open.add(this).size > 1) for (const each of open) each.#wasShared = true;
    if (ticket && direct.length === 1) await betweenCommits(context.home, () => clearNotices(ticket));
    for (const path of paths) {
      const before = this.#jail.placeholders.includes(path) ? undefined : entryAt(path);
      if (!before) this.#named.set(path, {});
      if (before?.kind !== "file" || before.size > MAX_BACKUP_BYTES || !(before.mode & 0o400)) continue;
      const oldAt = this.#backups.freePath();
      await copyTree(path, oldAt);
      this.#named.set(path, { before, oldAt });
    }
    this.#startedMs = Date.now();
  }

  /** Call this as soon as the program has ended or been paused. */
  async observe(changes: CallChanges): Promise<void> {
    const { survey, isWritable } = this.#jail;
    this.#found = (await this.#compare()).filter(({ path }) => isWritable(path));
    const { guarded } = survey;
    const isIntruder = ({ path, before, after }: StagedChange) =>
      survey.protectedLinks.has(path) ||
      (after && (!before || after.kind !== before.kind) && guarded.hasNew(path, after.kind));
    const intruders: string[] = [];
    for (const { path } of this.#found.filter(isIntruder).sort((a, b) => a.path.length - b.path.length))
      if (!intruders.some((above) => isInside(above, path))) intruders.push(path);
    await this.#takeBack(changes, intruders, (path) => {
      const target = survey.protectedLinks.get(path);
      if (target === undefined) return undefined;
      const link = this.#backups.freePath();
      symlinkSync(target, link);
      return link;
    });
  }

  /**
   * Records the lasting changes. After a failure, the named files are restored first, and the program's versions are
   * held. If the program served another call meanwhile they stay, since that call may have reported them as written.
   */
  async end(changes: CallChanges, hasFailed: boolean): Promise<void> {
    const { context, notices } = changes;
    try {
      const theirs = new Set(notices.intact.map(({ path }) => path));
      this.#found = this.#found.filter(({ path }) => !theirs.has(path));
      const restored = await this.#restoreOverwritten(changes);
      const changed = this.#changedAmongNamed().filter(({ path }) => !theirs.has(path) && !restored.includes(path));
      const isUnder = (tops: StagedChange[], { path }: StagedChange) => tops.some((top) => isInside(top.path, path));
      const others = this.#found.filter((change) => !isUnder(changed, change) && !this.#named.has(change.path));
      const inner = this.#found.filter(
        (change) => isUnder(changed, change) && !this.#named.has(change.path) && !change.before,
      );
      const lastCopies = this.#lastCopies(changed, others, hasFailed);
      const staying = [...changed, ...inner].filter((change) => isUnder(lastCopies, change));
      const named = changed.filter((change) => !isUnder(lastCopies, change));
      const tops = named.filter(({ path }) => !named.some((each) => isInside(each.path, dirname(path))));
      const takenBack = hasFailed && !this.#wasShared ? tops.filter(({ path }) => isReachable(path)) : [];
      await this.#takeBack(
        changes,
        takenBack.map(({ path }) => path),
        (path) => this.#named.get(path)?.oldAt,
      );
      const undoable = [...changed, ...inner].filter((change) => !isUnder([...lastCopies, ...takenBack], change));
      const all = [...undoable, ...staying, ...others];
      const author = context.author();
      context.trail.addChanges("changes", listChanges(author.workspace, all));
      const notUndoable = listChanges(author.workspace, [...staying, ...others]).map(({ path }) => path);
      context.trail.noteDirect(this.#jail.reason, notUndoable);
      if (!hasFailed && all.length > 0) await context.keeper()?.copyDirect([...undoable, ...staying], others);
      if (undoable.length === 0) return;
      const { folder } = this.#backups;
      for (const [path, { oldAt }] of this.#named)
        if (oldAt && !named.some((each) => each.path === path)) removeTree(oldAt);
      writeFileSync(stateFile(folder), "landed");
      changes.stored(this.#backups.restart(), storeSet(folder, author, undoable, undefined, true), undoable);
    } finally {
      this.#jail.open.delete(this);
      if (this.#backups.hasFolder) removeTree(this.#backups.restart());
      for (const release of this.#releases.splice(0)) release();
    }
  }

  #changedAmongNamed(): StagedChange[] {
    return [...this.#named].flatMap(([path, old]) => {
      const isAbsent = isBehindLink(path) || (this.#jail.placeholders.includes(path) && isEmpty(path));
      const after = isAbsent ? undefined : entryAt(path);
      return isSameEntry(old.before, after) ? [] : [{ path, ...old, after }];
    });
  }

  /**
   * If something is gone that has no backup, a named path may hold all that is left of it, as after `mv old new` of a folder, or
   * `tar` and `rm`. Returns the changes that must therefore stay. A failure holds what it takes back, so then only moves count.
   */
  #lastCopies(named: StagedChange[], others: StagedChange[], hasFailed: boolean): StagedChange[] {
    if (!others.some(({ before, after }) => before && before.kind !== "link" && after?.kind !== before.kind)) return [];
    return named.filter(
      ({ before, after }) =>
        after &&
        (after.kind === "folder" || after.mtimeMs < this.#startedMs - CLOCK_TICK_MS || (!before && !hasFailed)),
    );
  }

  /** Puts back what other calls wrote and the program overwrote, and holds the program's versions. Returns the paths. */
  async #restoreOverwritten(changes: CallChanges): Promise<string[]> {
    const notices = changes.notices.overwritten.splice(0).filter(({ entry, copy }) => !entry || copy);
    const copies = new Map(notices.map(({ path, copy }) => [path, copy]));
    await this.#takeBack(changes, [...copies.keys()], (path) => copies.get(path));
    changes.notices.intact.push(...notices);
    return [...copies.keys()];
  }

  /** Moves what is at some paths into the call's stage, and puts `earlier` in its place. */
  async #takeBack(
    { stage, context }: CallChanges,
    paths: string[],
    earlier: (path: string) => string | undefined,
  ): Promise<void> {
    const steps = paths
      .filter(isReachable)
      .map((path) => ({ path, staged: earlier(path), keep: stage.freePath() }) satisfies TransactionStep);
    if (steps.length === 0) return;
    await commitSteps(context.home, this.#backups.folder, () => steps);
    for (const { path, keep } of steps) {
      stage.replaced.set(path, lstatOf(keep) ? keep : null);
      if (lstatOf(keep)) stage.movedOut.add(path);
      stage.noteTree(path);
    }
    this.#found = this.#found.filter(({ path }) => !paths.some((each) => isInside(each, path)));
  }

  async #compare(): Promise<StagedChange[]> {
    const { survey, isThorough, placeholders } = this.#jail;
    const found: StagedChange[] = [];
    const slices = new TimeSlices();
    const known = (item: ListedItem): FileEntry => ({
      kind: item.kind,
      mode: 0,
      size: 0,
      mtimeMs: 0,
    });
    function created(path: string, before?: FileEntry): void {
      const stats = lstatOf(path);
      if (!stats) return;
      found.push({ path, before, after: entryOf(path, stats) });
      if (stats.isDirectory()) for (const { name } of listOpened(path, stats)) created(join(path, name));
    }
    for (const [folder, listed] of survey.folders) {
      if (slices.isDue) await slices.pause();
      const reached = lstatOf(folder);
      const now = sameFile(listed.stats, reached) || !isBehindLink(folder) ? reached : undefined;
      const isSame = sameFile(listed.stats, now) && isSettled(listed.stats, undefined, listed.at);
      if (isSame && !isThorough) continue;
      const items = listed.items();
      const before = new Map(items.map((item) => [item.name, item]));
      for (const { name } of isSame ? items : now?.isDirectory() ? listOpened(folder, now) : []) {
        const [path, item] = [join(folder, name), before.get(name)];
        const stats = item && lstatOf(path);
        if (!item || stats) before.delete(name);
        if (!item) created(path);
        else if (!stats || (stats.isDirectory() && item.kind === "folder")) continue;
        else if (stats.isDirectory()) created(path, known(item));
        else if (this.#isChanged(path, stats, item))
          found.push({ path, before: known(item), after: entryOf(path, stats) });
      }
      for (const item of before.values()) found.push({ path: join(folder, item.name), before: known(item) });
    }
    for (const path of placeholders) if (!survey.folders.has(dirname(path)) && !isBehindLink(path)) created(path);
    return found;
  }

  #isChanged(path: string, stats: Stats, item: ListedItem): boolean {
    const target = this.#jail.survey.protectedLinks.get(path);
    if (target !== undefined) return entryOf(path, stats).target !== target;
    const isOtherKind = stats.isSymbolicLink() !== (item.kind === "link") || item.kind === "folder";
    return isOtherKind || stats.ctimeMs >= this.#startedMs - 1;
  }
}
