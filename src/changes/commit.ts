import { randomUUID } from "node:crypto";
import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { SkillcellError, systemCode } from "../contract/errors.js";
import { reasonOf } from "../disk/files.js";
import { exclusively } from "../disk/mutex.js";
import { statOf } from "../disk/paths.js";
import { isProcessAlive } from "../disk/process-identity.js";
import { readJournal, recover, Transaction, type TransactionStep } from "../disk/transaction/transaction.js";
import { type ChangeSet, stateFile } from "./change-sets.js";
import type { Stage } from "./stage.js";

/** Another machine's process cannot be checked, so its journal counts as abandoned after this long. No copy takes as long. */
const ABANDONED_MS = 3600e3;

const commitJournals = (home: string): string => join(home, "commits");
const commitLock = (home: string): string => join(home, "locks", "commit");

/** Call this with the lock held. A journal in the phase `committing` can then only be a killed process's. */
async function recoverKilled(home: string): Promise<void> {
  const folder = commitJournals(home);
  for (const name of statOf(folder) ? readdirSync(folder) : []) {
    const file = join(folder, name);
    const isOld = Date.now() - (statOf(file)?.mtimeMs ?? 0) > ABANDONED_MS;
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

/**
 * Commits steps under the home folder's commit lock. `check` runs under the lock just before the commit, and throws to
 * stop it. If `isOutdated` returns true under the lock, `steps` is called again.
 */
export function commitSteps(
  home: string,
  work: string,
  steps: () => TransactionStep[],
  { check, isOutdated }: { check?(): void; isOutdated?(): boolean } = {},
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
        check?.();
        transaction.commit();
      });
    } finally {
      await transaction.finish();
    }
  });
}

/** Lands a stage, and sets the state of some change sets in the same transaction. `check` sees what would change. */
export function commitStage(
  home: string,
  stage: Stage,
  sets: { folders: string[]; state: ChangeSet["state"] },
  check: (found: ReturnType<Stage["compare"]>) => void,
): Promise<void> {
  const stateSteps = sets.folders.map((folder) => {
    const staged = join(stage.folder, `state-${randomUUID()}`);
    writeFileSync(staged, sets.state);
    return { path: stateFile(folder), staged };
  });
  return commitSteps(home, stage.folder, () => [...stage.steps(), ...stateSteps], {
    isOutdated: () => stage.mergeFolders(),
    check: () => check(stage.compare()),
  });
}
