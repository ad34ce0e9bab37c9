import { randomUUID } from "node:crypto";
import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { SkillcellError, systemCode } from "../contract/errors.js";
import { reasonOf } from "../disk/files.js";
import { exclusively } from "../disk/mutex.js";
import { openForWriting } from "../disk/open-files.js";
import { statOf } from "../disk/paths.js";
import { isProcessAlive } from "../disk/process-identity.js";
import { readJournal, recover, Transaction, type TransactionStep } from "../disk/transaction/transaction.js";
import { trustedNow } from "../disk/trusted-time.js";
import { shownPath } from "../policy/file-access.js";
import { type ChangeSet, stateFile } from "./change-sets.js";
import type { Stage } from "./stage.js";
import { namesInWords } from "./summary.js";

/** Another machine's process cannot be checked, so its journal counts as abandoned after this long. No copy takes as long. */
const ABANDONED_MS = 3600e3;

type AfterCommit = () => void;

const commitJournals = (home: string): string => join(home, "commits");
const commitLock = (home: string): string => join(home, "locks", "commit");

/** Call this with the lock held. A journal in the phase `committing` can then only be a killed process's. */
async function recoverKilled(home: string): Promise<void> {
  const folder = commitJournals(home);
  for (const name of statOf(folder) ? readdirSync(folder) : []) {
    const file = join(folder, name);
    const isOld = trustedNow(home) - (statOf(file)?.mtimeMs ?? 0) > ABANDONED_MS;
    const journal = name.endsWith(".json") ? readJournal(file) : undefined;
    if (!journal && isOld) rmSync(file, { force: true });
    if (journal && (journal.phase === "committing" || isOld || !isProcessAlive(journal.owner)))
      await recover(file, journal);
  }
}

async function explained<Value>(work: () => Promise<Value>): Promise<Value> {
  try {
    return await work();
  } catch (error) {
    if (systemCode(error) === undefined) throw error;
    const { dest, path } = error as NodeJS.ErrnoException & { dest?: string };
    throw new SkillcellError("unavailable", `Cannot write \`${dest ?? path}\`: ${reasonOf(error)}.`, {
      hint: "Check the folder's rights and the room on its disk.",
    });
  }
}

/** Completes each commit whose process was killed. */
export function recoverCommits(home: string): Promise<void> {
  return explained(() => exclusively(commitLock(home), () => recoverKilled(home)));
}

/** Runs `work` while no commit is under way. */
export function betweenCommits<Value>(home: string, work: () => Value): Promise<Value> {
  return explained(() => exclusively(commitLock(home), work));
}

/**
 * Commits steps under the home folder's commit lock. `check` runs under the lock just before the commit, and throws to
 * stop it. What it returns is called just after, still under the lock. If `isOutdated` returns true, `steps` is called again.
 */
export function commitSteps(
  home: string,
  work: string,
  steps: () => TransactionStep[],
  { check, isOutdated }: { check?(): AfterCommit; isOutdated?(): boolean } = {},
): Promise<void> {
  const begin = () => new Transaction(join(commitJournals(home), `${randomUUID()}.json`), work, steps());
  return explained(async () => {
    let transaction = begin();
    try {
      await transaction.prepare();
      await exclusively(commitLock(home), async () => {
        await recoverKilled(home);
        if (isOutdated?.()) {
          await transaction.finish();
          transaction = begin();
          await transaction.prepare();
        }
        let afterwards: AfterCommit | undefined;
        transaction.commit(check && (() => (afterwards = check())));
        afterwards?.();
      });
    } finally {
      await transaction.finish();
    }
  });
}

/**
 * Lands a stage, and sets the state of some change sets in the same transaction. `check` sees what would change. `inUse`
 * lists the files to be replaced that a process has open for writing, whose later writes would go to the old file.
 */
export async function commitStage(
  home: string,
  stage: Stage,
  sets: { folders: string[]; state: ChangeSet["state"] },
  check: (found: ReturnType<Stage["compare"]> & { inUse: string[] }) => AfterCommit,
): Promise<void> {
  const inUse = await openForWriting(stage.overwritten());
  const stateSteps = sets.folders.map((folder) => {
    const staged = join(stage.folder, `state-${randomUUID()}`);
    writeFileSync(staged, sets.state);
    return { path: stateFile(folder), staged };
  });
  return commitSteps(home, stage.folder, () => [...stage.steps(), ...stateSteps], {
    isOutdated: () => stage.mergeFolders(),
    check: () => check({ ...stage.compare(), inUse }),
  });
}

export function inUseError(workspace: string, files: string[], hint: string): SkillcellError {
  const paths = files.map((path) => shownPath({ workspace }, path));
  return new SkillcellError("conflict", `Another program has ${namesInWords(paths)} open for writing.`, {
    hint,
    retryable: true,
    details: { paths: paths.slice(0, 100) },
  });
}
