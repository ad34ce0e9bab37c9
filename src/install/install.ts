import { checkAdmissible, checkStillSigned } from "./admission.js";
import type { Candidate } from "./candidates.js";
import { checkNothingLost, commit, type InstallChange } from "./commit.js";
import type { Review } from "./consent.js";
import type { Installer } from "./installer.js";
import { deletePrivateHomes } from "./remove.js";
import { review } from "./review.js";
import { withUsed } from "./uses.js";

export interface InstallOutcome {
  installed: Review[];
  removed: string[];
}

export interface Restored {
  name: string;
  version: string;
  digest: string;
  /** False where its folder was right already. */
  isWritten: boolean;
}

/** The one way by which a new version is put in place, whichever command chose it. */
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
