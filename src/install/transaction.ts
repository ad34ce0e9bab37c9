import { existsSync, mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { SkillcellError, systemCode } from "../contract/errors.js";
import { reasonOf, sha256 } from "../disk/files.js";
import { exclusively } from "../disk/mutex.js";
import { entryAt, lstatOf, removeTree } from "../disk/transaction/entries.js";
import {
  JOURNAL_VERSION,
  readJournal,
  recover,
  Transaction,
  type TransactionStep,
} from "../disk/transaction/transaction.js";
import type { InstallLayout } from "../packages/locks/layout.js";
import { readIfPresent } from "../packages/locks/records.js";

/** One change that an install makes. Without `staged` or `content`, it deletes what is at the path. */
export type Edit =
  | { kind: "folder"; path: string; staged?: string }
  /** A shared file or link belongs to the project. Any other is readable only by the user. */
  | { kind: "file" | "link"; path: string; content?: string; isShared?: boolean };

/** Homes that install into one root share this folder, and the lock in it. */
const sharedFolder = ({ root }: InstallLayout) => join(root, ".skillcell-work");
const workFolder = (layout: InstallLayout) => join(sharedFolder(layout), sha256(layout.journal).slice(0, 16));
/** Approvals and ledgers are staged in the home folder, where no project can swap them. */
const privateFolder = ({ journal }: InstallLayout) => `${journal}.staged`;

/** The journal, and whatever a killed process left beside it. */
function journalFiles({ journal }: InstallLayout): string[] {
  const folder = dirname(journal);
  return (existsSync(folder) ? readdirSync(folder) : [])
    .map((name) => join(folder, name))
    .filter((path) => path.startsWith(journal));
}

function stage(layout: InstallLayout, edit: Edit, at: number): TransactionStep {
  const { path } = edit;
  if (edit.kind === "folder") return { path, staged: edit.staged };
  const { kind, content, isShared } = edit;
  if (content === undefined) return { path };
  const staged = join(isShared ? workFolder(layout) : privateFolder(layout), `${kind}-${at}`);
  mkdirSync(dirname(path), { recursive: true, mode: isShared ? 0o777 : 0o700 });
  if (kind === "link") symlinkSync(content, staged, "junction");
  else writeFileSync(staged, content, { mode: isShared ? 0o666 : 0o600 });
  return { path, staged };
}

async function commitEdits(layout: InstallLayout, plan: (work: string) => Edit[]): Promise<void> {
  mkdirSync(privateFolder(layout), { recursive: true, mode: 0o700 });
  mkdirSync(workFolder(layout), { recursive: true });
  const steps = plan(workFolder(layout)).map((edit, at) => stage(layout, edit, at));
  const transaction = new Transaction(layout.journal, workFolder(layout), steps);
  try {
    await transaction.prepare();
    transaction.commit();
  } finally {
    await transaction.finish();
  }
}

/** A step in a version 1 journal, which records how to undo an install. An earlier release may have left one behind. */
type FirstVersionStep =
  | { kind: "folder"; path: string; aside: string; inode?: number }
  | { kind: "file" | "link"; path: string; before?: string; after?: string; isShared?: boolean };

/** Converts a version 1 step into the edit that undoes it, unless its path has changed since. */
function reversalOf(step: FirstVersionStep): Edit[] {
  const { path } = step;
  if (step.kind === "folder") {
    const isOurs = !lstatOf(path) || lstatOf(path)?.ino === step.inode;
    return isOurs ? [{ kind: "folder", path, staged: lstatOf(step.aside) && step.aside }] : [];
  }
  if (lstatOf(`${path}.skillcell-tmp`)) rmSync(`${path}.skillcell-tmp`);
  const now = step.kind === "file" ? readIfPresent(path) : entryAt(path)?.target;
  return now === step.after ? [{ kind: step.kind, path, content: step.before, isShared: step.isShared }] : [];
}

/** Completes a commit whose process was killed, and deletes its temporary files. */
async function recoverAndCleanUp(layout: InstallLayout): Promise<void> {
  const journal = readJournal(layout.journal);
  if (journal?.version === JOURNAL_VERSION) await recover(layout.journal, journal);
  else if (journal) {
    const { steps = [] } = journal as { steps?: FirstVersionStep[] };
    // The undo gets its own journal and work folder, so that it cannot overwrite the saved entries that it restores.
    await commitEdits({ ...layout, journal: `${layout.journal}.reversal` }, () => steps.flatMap(reversalOf));
    removeTree(workFolder({ ...layout, journal: `${layout.journal}.reversal` }));
  }
  for (const path of [workFolder(layout), ...journalFiles(layout)]) removeTree(path);
}

async function onDisk(layout: InstallLayout, work: () => Promise<void>): Promise<void> {
  try {
    if (lstatOf(sharedFolder(layout))?.isSymbolicLink()) rmSync(sharedFolder(layout));
    await exclusively(sharedFolder(layout), work);
  } catch (error) {
    if (systemCode(error) === undefined) throw error;
    const path = (error as NodeJS.ErrnoException).path ?? layout.root;
    throw new SkillcellError("unavailable", `Cannot write \`${path}\`: ${reasonOf(error)}.`, {
      hint: "Nothing was changed. Make the folder writable, or choose another `--scope`.",
    });
  }
}

/**
 * Applies edits atomically, while holding the scope's lock. `plan` runs under the lock, so it sees the current state.
 * It receives a folder in which to stage new skill folders.
 */
export function transact(layout: InstallLayout, plan: (work: string) => Edit[]): Promise<void> {
  return onDisk(layout, async () => {
    await recoverAndCleanUp(layout);
    try {
      await commitEdits(layout, plan);
    } finally {
      await recoverAndCleanUp(layout);
    }
  });
}

/** Waits for an install that is under way, and completes one whose process was killed. */
export async function recoverInstalls(layouts: InstallLayout[]): Promise<void> {
  for (const layout of layouts)
    if (journalFiles(layout).length > 0) await onDisk(layout, () => recoverAndCleanUp(layout));
}
