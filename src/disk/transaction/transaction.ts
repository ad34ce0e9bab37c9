import { randomUUID } from "node:crypto";
import type { Stats } from "node:fs";
import { dirname, join } from "node:path";
import { SkillcellError, systemCode } from "../../contract/errors.js";
import { chmodSync, linkSync, mkdirSync, readFileSync, renameSync, rmSync } from "../any-name.js";
import { reasonOf, writeAtomically } from "../files.js";
import { isBehindLink, statOf } from "../paths.js";
import { thisProcess } from "../process-identity.js";
import { copyTree, lstatOf, removeTree } from "./entries.js";

/*
 * The one way in which Skillcell changes the user's files: for a cell, a jail, an install, an undo and an apply.
 *
 * 1. The caller stages each new file, link or whole folder somewhere private, and lists the steps.
 * 2. `prepare` copies beside its target whatever was staged on another file system, so that only renames remain.
 * 3. `commit` writes the journal, and then renames each old entry aside and each new one into place.
 * 4. `finish` cleans up.
 *
 * A step that fails is rolled back with all before it. If the process is killed, `recover` goes forward from the journal,
 * which never discards a file that the user has edited since. Nothing is flushed to the disk, so a power cut is not covered.
 * The caller holds a lock while `commit` runs. Other programs know nothing of that lock, so each rename is checked too.
 */

export const JOURNAL_VERSION = 2;

export type TransactionStep =
  /** Puts `staged` at `path`, or without it deletes what is there. The old entry goes to `keep`, if that is given. */
  | { path: string; staged?: string; keep?: string }
  /** Sets a folder's mode. Its owner can write to the folder until all other steps are done. */
  | { path: string; mode: number };

interface Move {
  path: string;
  /** `staged` and `aside` are on the same file system as `path`. */
  staged?: string;
  aside: string;
  keep?: string;
  /** The fingerprint of what was at the path when the commit began. */
  before?: string;
  /** Whether the old entry can be kept by a hard link, so that readers never find the path missing. */
  canLink?: boolean;
}

interface TransactionJournal {
  version: number;
  owner: string;
  phase: "preparing" | "committing" | "committed";
  moves: Move[];
  modes: { path: string; mode: number }[];
  /** Folders made beside the targets, which must go at the end. */
  temporary: string[];
}

const OWNER_ALL = 0o700;

/** The change time is left out, since making a hard link updates it. */
const fingerprintOf = (stats: Stats | undefined): string | undefined =>
  stats && (stats.isDirectory() ? `${stats.ino}` : `${stats.ino} ${stats.size} ${stats.mtimeMs}`);

function nearestFolder(path: string): string {
  return statOf(path)?.isDirectory() || dirname(path) === path ? path : nearestFolder(dirname(path));
}

/** Tests with a file that does not exist. Linux also refuses a rename between two mounts of one disk, and checks that first. */
function canRename(fromFolder: string, toFolder: string): boolean {
  if (statOf(fromFolder)?.dev !== statOf(toFolder)?.dev) return false;
  const absent = `.skillcell-${randomUUID()}`;
  try {
    renameSync(join(fromFolder, absent), join(toFolder, absent));
  } catch (error) {
    if (systemCode(error) === "EXDEV") return false;
  }
  return true;
}

function setAside({ path, aside, canLink }: Move): void {
  try {
    if (canLink) {
      linkSync(path, aside);
      return;
    }
  } catch (error) {
    // Some disks have no hard links.
    if (systemCode(error) === undefined) throw error;
  }
  renameSync(path, aside);
}

function putInPlace(staged: string, path: string): void {
  try {
    renameSync(staged, path);
  } catch (error) {
    if (systemCode(error) !== "ENOENT") throw error;
    mkdirSync(dirname(path), { recursive: true });
    renameSync(staged, path);
  }
}

/** Makes a move, and throws if the path no longer holds what the caller checked. `rollBack` then restores it. */
function moveIfUnchanged(move: Move, isChecked: boolean): void {
  const { path, staged, aside, before } = move;
  const verify = (at: string) => {
    if (!isChecked || fingerprintOf(lstatOf(at)) === before) return;
    throw new SkillcellError("conflict", `Something else changed \`${path}\` at the last moment.`, {
      hint: "Nothing was changed. Try again.",
      retryable: true,
    });
  };
  if (before === undefined) verify(path);
  else setAside(move);
  if (staged) putInPlace(staged, path);
  if (before !== undefined) verify(aside);
}

/** Continues a move from the point that it had reached. A path that someone has changed since is left alone. */
function resume(move: Move): void {
  const { path, staged, aside, before } = move;
  const isAside = lstatOf(aside) !== undefined;
  if (staged ? !lstatOf(staged) : isAside) return;
  const now = fingerprintOf(lstatOf(path));
  if (now !== undefined && now !== before) return;
  if (now !== undefined && !isAside) setAside(move);
  if (staged) putInPlace(staged, path);
}

function rollBack({ path, staged, aside }: Move): void {
  if (staged && !lstatOf(staged)) renameSync(path, staged);
  if (!lstatOf(aside)) return;
  if (lstatOf(path)) rmSync(aside);
  else renameSync(aside, path);
}

/** A link that is about to be replaced, or has just been put in place, leads to folders that are not the transaction's. */
function ownFolder(path: string): Stats | undefined {
  const stats = lstatOf(path);
  return stats?.isDirectory() && !isBehindLink(path) ? stats : undefined;
}

function setModes(modes: TransactionJournal["modes"], added: number): void {
  // Parents are opened before their children, and closed after them.
  for (const { path, mode } of added ? modes : modes.toReversed()) if (ownFolder(path)) chmodSync(path, mode | added);
}

async function clearUp(file: string, { phase, moves, temporary }: TransactionJournal): Promise<void> {
  const copies = new Map<string, string>();
  for (const { aside, keep } of phase === "committed" ? moves : []) {
    if (keep === undefined || keep === aside || !lstatOf(aside) || !lstatOf(dirname(keep))) continue;
    removeTree(keep);
    await copyTree(aside, keep, copies);
  }
  for (const folder of temporary) removeTree(folder);
  rmSync(file, { force: true });
}

export class Transaction {
  readonly #file: string;
  readonly #journal: TransactionJournal;
  readonly #copies: [from: string, to: string][] = [];

  /** `work` is a private folder that exists. Each `keep` lies on its file system, and the caller removes it afterwards. */
  constructor(journalFile: string, work: string, steps: TransactionStep[]) {
    const name = `.skillcell-${randomUUID()}`;
    const temporary = new Set<string>();
    const reach = new Map<string, string | undefined>();
    /** Returns a temporary folder beside the target, if a rename from `folder` to the target would fail. */
    function detour(folder: string, path: string): string | undefined {
      const key = `${folder}\0${dirname(path)}`;
      if (!reach.has(key)) {
        const parent = nearestFolder(dirname(path));
        reach.set(key, canRename(folder, parent) ? undefined : join(parent, name));
      }
      const beside = reach.get(key);
      if (beside) temporary.add(beside);
      return beside;
    }
    const moves = steps.flatMap((step, at): Move[] => {
      if ("mode" in step) return [];
      const { path, keep } = step;
      const [forNew, forOld] = [step.staged && detour(dirname(step.staged), path), detour(work, path)];
      const staged = forNew ? join(forNew, `${at}`) : step.staged;
      if (forNew) this.#copies.push([step.staged as string, staged as string]);
      return [{ path, staged, keep, aside: forOld ? join(forOld, `${at}.old`) : (keep ?? join(work, `${at}.old`)) }];
    });
    const modes = steps.filter((step) => "mode" in step).toSorted((a, b) => a.path.length - b.path.length);
    this.#file = journalFile;
    this.#journal = {
      version: JOURNAL_VERSION,
      owner: thisProcess(),
      phase: "preparing",
      moves,
      modes,
      temporary: [...temporary],
    };
  }

  /** Does the work that can be slow or run out of disk space. This needs no lock. */
  async prepare(): Promise<void> {
    if (this.#journal.temporary.length === 0) return;
    this.#record("preparing");
    for (const folder of this.#journal.temporary) mkdirSync(folder, { mode: OWNER_ALL });
    const copies = new Map<string, string>();
    for (const [from, to] of this.#copies) await copyTree(from, to, copies);
  }

  /** Applies every step or none. `check` throws to stop that. Once it has passed, any change to a path is a `conflict`. */
  commit(check?: () => void): void {
    const { moves, modes } = this.#journal;
    const earlierModes = modes.flatMap(({ path }) => {
      const stats = ownFolder(path);
      return stats ? [{ path, mode: stats.mode & 0o7777 }] : [];
    });
    for (const move of moves) {
      const stats = lstatOf(move.path);
      move.before = fingerprintOf(stats);
      if (stats?.isFile() && move.staged && !lstatOf(move.staged)?.isDirectory()) move.canLink = true;
    }
    check?.();
    let done = 0;
    try {
      this.#record("committing");
      setModes(modes, OWNER_ALL);
      for (const move of moves) {
        done++;
        moveIfUnchanged(move, check !== undefined);
      }
      setModes(modes, 0);
    } catch (error) {
      for (const move of moves.slice(0, done).reverse()) rollBack(move);
      setModes(earlierModes, 0);
      this.#leave("preparing");
      if (error instanceof SkillcellError) throw error;
      throw new SkillcellError("unavailable", `Cannot write \`${moves[done - 1]?.path}\`: ${reasonOf(error)}.`, {
        hint: "Nothing was changed. Check the folder's rights and the room on its disk.",
      });
    }
    this.#leave("committed");
  }

  /** Call this however the transaction ended. */
  async finish(): Promise<void> {
    // A rollback that failed leaves its journal, from which the next command completes the commit.
    if (this.#journal.phase !== "committing") await clearUp(this.#file, this.#journal);
    // A rename would have left nothing behind either.
    if (this.#journal.phase === "committed") for (const [from] of this.#copies) removeTree(from);
  }

  #record(phase: TransactionJournal["phase"]): void {
    writeAtomically(this.#file, JSON.stringify({ ...this.#journal, phase }));
    this.#journal.phase = phase;
  }

  /** Ends the phase `committing` on disk, which must happen before the lock is released. */
  #leave(phase: TransactionJournal["phase"]): void {
    if (this.#journal.temporary.length > 0) this.#record(phase);
    else rmSync(this.#file, { force: true });
    this.#journal.phase = phase;
  }
}

/** Returns `undefined` if the file is gone. A journal of an older version is returned as it is, for the caller to convert. */
export function readJournal(file: string): TransactionJournal | undefined {
  let journal: TransactionJournal;
  try {
    journal = JSON.parse(readFileSync(file, "utf8"));
    if (typeof journal.version !== "number") throw new Error("a part of it is missing");
  } catch (error) {
    if (systemCode(error) === "ENOENT") return undefined;
    throw new SkillcellError("invalid_config", `Cannot read \`${file}\`: ${reasonOf(error)}.`, {
      hint: "Delete that file, and run `skillcell verify`.",
    });
  }
  if (journal.version <= JOURNAL_VERSION) return journal;
  throw new SkillcellError("incompatible", `A newer Skillcell wrote \`${file}\`.`, { hint: "Upgrade Skillcell." });
}

/** Completes the transaction of a process that was killed, or drops it if it had not begun to commit. */
export async function recover(file: string, journal: TransactionJournal): Promise<void> {
  if (journal.phase === "committing") {
    setModes(journal.modes, OWNER_ALL);
    for (const move of journal.moves) resume(move);
    setModes(journal.modes, 0);
    journal.phase = "committed";
    // Record the phase first, because cleaning up removes the old entries that show how far the commit got.
    writeAtomically(file, JSON.stringify(journal));
  }
  await clearUp(file, journal);
}
