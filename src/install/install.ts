import { checkAdmissible, checkStillSigned } from "./admission.js";
import type { Candidate } from "./candidates.js";
import { checkNothingLost, commit, type InstallChange } from "./commit.js";
import type { Review } from "./consent.js";
import type { Installer } from "./installer.js";
import { deletePrivateHomes } from "./remove.js";
import { review } from "./review.js";
import { withUsed } from "./uses.js";

/*
 * Each command (`add.ts`, `update.ts`, `rollback.ts`, `canary.ts`) chooses candidates: versions that are fetched,
 * checked against their signatures and put in the store. `install` then takes these steps:
 * 1. `uses.ts` adds the skills that the candidates use, and pins their packages.
 * 2. `admission.ts` checks signers and engines.
 * 3. `review.ts` works out what each version could do, and asks the user about anything new.
 * 4. `commit.ts` changes folders, links, approvals, ledger and lock file in one transaction.
 *
 * Only the last step holds a lock. `restore.ts` and `import.ts` skip the review, because they approve nothing.
 */

export interface InstallOutcome {
  installed: Review[];
  removed: string[];
}

export interface Restored {
  name: string;
  version: string;
  digest: string;
  /** False if the skill's folder already matched the lock file. */
  isWritten: boolean;
}

/** Installs some versions. `how` marks a version that was here before, whose signers need no new check. */
export async function install(
  installer: Installer,
  chosen: Candidate[],
  how?: "promote" | "rollback",
): Promise<InstallOutcome> {
  const candidates = await withUsed(installer, chosen, installer.state);
  const isKnownVersion = ({ name }: Candidate) => how !== undefined && chosen.some((each) => each.name === name);
  for (const candidate of candidates) {
    await checkAdmissible(installer, candidate);
    for (const before of [installer.state.entry(candidate.name), installer.state.ledger.get(candidate.name)?.entry])
      if (before && !isKnownVersion(candidate)) checkStillSigned(installer, candidate, before);
  }
  const changes = candidates.map(
    (candidate): InstallChange => ({
      kind: "put",
      name: candidate.name,
      candidate,
      isRollback: how === "rollback" && isKnownVersion(candidate),
    }),
  );
  await checkNothingLost(installer, changes);
  const { reviews, approvals } = await review(installer, candidates, how !== undefined);
  const removed = await commit(installer, { changes, approvals });
  deletePrivateHomes(installer, removed);
  return { installed: reviews, removed };
}
