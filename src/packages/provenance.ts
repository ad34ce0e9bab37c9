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

export function editedError(name: string, scope: Skill["scope"], problem: string, edits?: string[]): SkillcellError {
  const flag = scopeFlag(scope);
  const keep = `To keep the edit as a skill of your own, run \`skillcell remove ${shellWord(name)} --keep${flag}\`.`;
  return new SkillcellError("integrity", `\`${name}\` is not as it was installed: ${problem}.`, {
    hint: `${keep} To restore the original, run \`skillcell install --force${flag}\`.`,
    details: { edits },
  });
}

/** For a folder that nobody edited: it is gone, or the lock file has moved on. */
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
  // The folder's own stamp shows a signature that appears later.
  if (!statOf(file)) return [];
  fingerprints.add(file);
  // A key that is trusted or revoked holds from the next call.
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

  // An author's folder holds more than was signed. Where that could be code, the signature vouches for nothing.
  const { isInert, readShipped } = await import("./publishing/shipped.js");
  const { files } = await readShipped(path, () => undefined);
  if (digestOf([...snapshot.files].filter(([name]) => files.has(name))) !== envelope.statement.digest)
    throw mismatch(contract.name, "its files are not those that were signed");
  const isWhole = [...snapshot.files.keys()].every((name) => files.has(name) || isInert(name));
  return signers.filter(({ state }) => isWhole || state === "revoked");
}

/** Throws unless the files are those that were installed, and those that were signed. Gives who signed them. */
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
