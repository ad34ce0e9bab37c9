import type { LeftOut } from "../packages/sources/source.js";
import type { Finding } from "../review/finding.js";
import { checkAdmissible, checkStillSigned } from "./admission.js";
import type { Candidate } from "./candidates.js";
import { checkNothingLost, commit, type InstallChange } from "./commit.js";
import type { Proposal } from "./consent.js";
import type { Installer } from "./installer.js";
import { propose } from "./proposal.js";
import { deletePrivateHomes } from "./remove.js";
import { withUsed } from "./uses.js";

/*
 * Each command (`add.ts`, `update.ts`, `rollback.ts`, `canary.ts`) chooses candidates: versions that are fetched,
 * checked against their signatures and put in the store. `install` then takes these steps:
 * 1. `uses.ts` adds the skills that the candidates use, and pins their packages.
 * 2. `admission.ts` checks sources, ages, signers and engines.
 * 3. `proposal.ts` reviews each version, works out what it could do, and asks the user about anything new.
 * 4. `commit.ts` changes folders, links, approvals, ledger and lock file in one transaction.
 *
 * Only the last step holds a lock. `restore.ts` and `import.ts` approve nothing, so of step 3 they take only the
 * review (`acceptance.ts`).
 */

export interface InstallOutcome {
  installed: Proposal[];
  removed: string[];
  /** The skills whose newer version is too young for the policy. */
  heldBack?: string[];
  /** The skills that their sources no longer have. They stay installed. */
  gone?: string[];
  /** What `add` found in a source and did not install. */
  leftOut?: LeftOut[];
}

export interface Restored {
  name: string;
  version: string;
  digest: string;
  /** False if the skill's folder already matched the lock file. */
  isWritten: boolean;
  /** The review's blocking findings and warnings. */
  findings: Finding[];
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
  const { proposals, ...answers } = await propose(installer, candidates, how !== undefined);
  if (installer.options.dryRun) return { installed: proposals, removed: [] };
  const removed = await commit(installer, { changes, ...answers });
  deletePrivateHomes(installer, removed);
  return { installed: proposals, removed };
}
