import { join } from "node:path";
import type { Skill } from "../contract/contract.js";
import { SkillcellError } from "../contract/errors.js";
import type { Installation } from "../contract/installation.js";
import { shellWord } from "../contract/shell-word.js";
import { MB } from "../contract/units.js";
import { readBounded, reasonOf } from "../disk/files.js";
import type { Fingerprints } from "../disk/fingerprints.js";
import { statOf } from "../disk/paths.js";
import { scopeFlag } from "./locks/layout.js";
import { envelopeFor, mismatch, type Signer, signersOf } from "./signing/signers.js";
import { trustFolder } from "./signing/trust.js";
import { digestOf, SIGNATURE_FILE, type Snapshot } from "./snapshot.js";

/*
 * `packages/` knows where a skill's files come from, and whether they are still the same:
 * - `sources/` fetches a tree of files from git, npm, an archive or a folder.
 * - `store/` keeps fetched skills by digest, which `snapshot.ts` computes.
 * - `locks/` reads and writes the lock file and this home's ledger.
 * - `signing/` and `publishing/` sign, pack and upload a skill.
 * - `dependencies/` installs a skill's npm and Python packages.
 *
 * This file is the check that runs before a call: the files on disk must match the lock file and the signature.
 */

export function editedError(name: string, scope: Skill["scope"], problem: string, edits?: string[]): SkillcellError {
  const flag = scopeFlag(scope);
  const keep = `To keep the edit as a skill of your own, run \`skillcell remove ${shellWord(name)} --keep${flag}\`.`;
  return new SkillcellError("integrity", `\`${name}\` is not as it was installed: ${problem}.`, {
    hint: `${keep} To restore the original, run \`skillcell install --force${flag}\`.`,
    details: { edits },
  });
}

/**
 * The error for an installed skill that nobody edited, but whose folder is missing or differs from the locked version.
 */
export function outOfDateError(name: string, scope: Skill["scope"], problem: string): SkillcellError {
  return new SkillcellError("integrity", `\`${name}\` is not installed as it is locked: ${problem}.`, {
    hint: `Run \`skillcell install${scopeFlag(scope)}\`.`,
  });
}

function changed({ path, scope }: Skill, { name, installPath }: Installation, problem: string): SkillcellError {
  if (path === installPath) return editedError(name, scope, problem);
  return new SkillcellError("integrity", `The store's copy of \`${name}\` is damaged: ${problem}.`, {
    hint: `Delete \`${path}\`, and fetch the skill again.`,
  });
}

async function readSigners(
  home: string,
  skill: Skill,
  snapshot: Snapshot,
  fingerprints: Fingerprints,
): Promise<Signer[]> {
  const { path, contract, installation } = skill;
  const file = join(path, SIGNATURE_FILE);
  // A signature that appears later changes the folder's fingerprint, so the missing file needs none.
  if (!statOf(file)) return [];
  fingerprints.add(file);
  // Watching the trust folder makes a newly trusted or revoked key take effect on the next call.
  fingerprints.add(trustFolder(home));
  let bytes: Buffer;
  try {
    bytes = readBounded(file, MB);
  } catch (error) {
    throw mismatch(contract.name, reasonOf(error));
  }
  const envelope = envelopeFor(bytes, contract, [installation?.ownName ?? contract.name]);
  const signers = signersOf(home, envelope);
  if (envelope.statement.digest === snapshot.digest) return signers;

  // An author's working folder also holds files that `pack` leaves out, so compare only the shipped ones. If a file
  // that is left out could be loaded as code, the skill counts as unsigned.
  const { findSigned, readWithoutPackages } = await import("./publishing/shipped.js");
  const signed = findSigned(
    (await readWithoutPackages(path, () => undefined)).files,
    (files) => digestOf([...snapshot.files].filter(([name]) => files.has(name))) === envelope.statement.digest,
  );
  if (!signed) throw mismatch(contract.name, "its files are not those that were signed");
  const isWhole = [...snapshot.files.keys()].every((name) => signed.files.has(name) || signed.isInert(name));
  return signers.filter(({ state }) => isWhole || state === "revoked");
}

/** Throws unless the files match what was installed and what was signed. Returns the signers. */
export async function checkProvenance(
  home: string,
  skill: Skill,
  snapshot: Snapshot,
  fingerprints: Fingerprints,
): Promise<Signer[]> {
  const { installation } = skill;
  if (installation?.replacedDigest === snapshot.digest)
    throw outOfDateError(installation.name, skill.scope, "the lock file names another version");
  if (installation && installation.digest !== snapshot.digest)
    throw changed(skill, installation, "its files differ from their digest");
  const signers = await readSigners(home, skill, snapshot, fingerprints);
  if (installation?.signers.some((id) => !signers.some((signer) => signer.id === id)))
    throw changed(skill, installation, "a signature is gone");
  return signers;
}
