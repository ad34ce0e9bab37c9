import type { CatalogEntry } from "../catalog/scan.js";
import { type Failure, SkillcellError, toFailure } from "../contract/errors.js";
import { problemError } from "../contract/problem.js";
import { Fingerprints } from "../disk/fingerprints.js";
import { statOf } from "../disk/paths.js";
import type { LockEntry } from "../packages/locks/lock-file.js";
import { checkProvenance, editedError, outOfDateError } from "../packages/provenance.js";
import { checkSigners, type Signer, signersNeeded } from "../packages/signing/signers.js";
import { SIGNATURE_FILE, takeSnapshot } from "../packages/snapshot.js";
import { editsInWords, editsOf, folderStateOf, isUnedited, matchesEntry } from "./edits.js";
import type { Installer } from "./installer.js";

export interface SkillVerification {
  name: string;
  scope: string;
  path: string;
  ok: boolean;
  digest?: string;
  signers: Signer[];
  error?: Failure;
}

async function toVerification(
  subject: Pick<SkillVerification, "name" | "scope" | "path">,
  check: () => Promise<Pick<SkillVerification, "digest" | "signers">>,
): Promise<SkillVerification> {
  const { name, scope, path } = subject;
  try {
    return { name, scope, path, ok: true, ...(await check()) };
  } catch (error) {
    if (!(error instanceof SkillcellError)) throw error;
    return { name, scope, path, ok: false, signers: [], error: toFailure(error) };
  }
}

async function checkEntry(
  { host, setup }: Installer,
  entry: CatalogEntry,
): Promise<Pick<SkillVerification, "digest" | "signers">> {
  const { contract, name, scope, path, sources } = entry;
  if (!contract) throw problemError("invalid_manifest", entry.errors);
  const snapshot = takeSnapshot(path, Object.keys(sources), new Fingerprints(), host.contentCache, [
    entry.installation?.digest,
  ]);
  const signers = await checkProvenance(host.home, { ...entry, contract }, snapshot, new Fingerprints());
  checkSigners(name, signers, signersNeeded(scope, setup.config.policy.requireSignature));
  return { digest: snapshot.digest, signers };
}

export function verifyEntry(installer: Installer, entry: CatalogEntry): Promise<SkillVerification> {
  return toVerification(entry, () => checkEntry(installer, entry));
}

/** Verifies each installed skill of a scope and its canary, then each other skill there that is signed or must be. */
export async function verifyScope(
  installer: Installer,
  isWanted: (name: string) => boolean,
): Promise<SkillVerification[]> {
  const { state, layout, setup } = installer;
  const { catalog, config } = setup;
  const results: SkillVerification[] = [];
  for (const name of state.names.filter(isWanted)) {
    const path = installer.installPath(name);
    const check = async () => {
      const [onDisk, entry] = [folderStateOf(installer, name), state.entry(name) as LockEntry];
      if (matchesEntry(onDisk, entry))
        return checkEntry(installer, { ...(await catalog.locate(path)), scope: layout.scope });
      if (isUnedited(onDisk, state, name))
        throw outOfDateError(
          name,
          layout.scope,
          onDisk === "nothing" ? "its folder is missing" : "the lock file names another version",
        );
      const edits = await editsOf(installer, onDisk, entry);
      throw editedError(name, layout.scope, editsInWords(edits), edits);
    };
    results.push(await toVerification({ name, scope: layout.scope, path }, check));
    const copy = state.ledger.get(name)?.canary?.copy;
    if (!copy) continue;
    catalog.admit(copy);
    results.push(
      await toVerification({ ...copy, name: `${name} (canary)` }, async () =>
        checkEntry(installer, await catalog.locate(copy.path)),
      ),
    );
  }
  for (const entry of (await catalog.scan()).entries) {
    const isOther = entry.scope === layout.scope && !entry.installation && isWanted(entry.name);
    if (
      isOther &&
      (signersNeeded(layout.scope, config.policy.requireSignature) > 0 || statOf(`${entry.path}/${SIGNATURE_FILE}`))
    )
      results.push(await verifyEntry(installer, entry));
  }
  return results;
}
