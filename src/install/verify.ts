import type { CatalogEntry } from "../catalog/scan.js";
import { type Failure, SkillcellError, toFailure } from "../contract/errors.js";
import { problemError } from "../contract/problem.js";
import { Fingerprints } from "../disk/fingerprints.js";
import { statOf } from "../disk/paths.js";
import type { Locked } from "../packages/locks/lock-file.js";
import { behindError, checkProvenance, editedError } from "../packages/provenance.js";
import { checkSigners, type Signer, signersNeeded } from "../packages/signing/signers.js";
import { SIGNATURE_FILE, takeSnapshot } from "../packages/snapshot.js";
import { editsInWords, editsOf, holdingOf, holds, isUnedited } from "./edits.js";
import type { Installer } from "./installer.js";

export interface Verdict {
  name: string;
  scope: string;
  path: string;
  ok: boolean;
  digest?: string;
  signers: Signer[];
  error?: Failure;
}

async function judge(
  subject: Pick<Verdict, "name" | "scope" | "path">,
  check: () => Promise<Pick<Verdict, "digest" | "signers">>,
): Promise<Verdict> {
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
): Promise<Pick<Verdict, "digest" | "signers">> {
  const { contract, name, scope, path, sources } = entry;
  if (!contract) throw problemError("invalid_manifest", entry.errors);
  const snapshot = takeSnapshot(path, Object.keys(sources), new Fingerprints(), host.contentCache, [
    entry.installation?.digest,
  ]);
  const signers = await checkProvenance(host.home, { ...entry, contract }, snapshot, new Fingerprints());
  checkSigners(name, signers, signersNeeded(scope, setup.config.policy.requireSignature));
  return { digest: snapshot.digest, signers };
}

export function verifyEntry(installer: Installer, entry: CatalogEntry): Promise<Verdict> {
  return judge(entry, () => checkEntry(installer, entry));
}

/** Every skill that was installed in a place, with its canary, then each other skill there that is signed or must be. */
export async function verifyPlace(installer: Installer, isWanted: (name: string) => boolean): Promise<Verdict[]> {
  const { state, place, setup } = installer;
  const { catalog, config } = setup;
  const verdicts: Verdict[] = [];
  for (const name of state.names.filter(isWanted)) {
    const path = installer.installPath(name);
    const check = async () => {
      const [holding, entry] = [holdingOf(installer, name), state.entry(name) as Locked];
      if (holds(holding, entry)) return checkEntry(installer, { ...(await catalog.locate(path)), scope: place.scope });
      if (isUnedited(holding, state, name))
        throw behindError(
          name,
          place.scope,
          holding === "nothing" ? "its folder is missing" : "the lock file names another version",
        );
      const edits = await editsOf(installer, holding, entry);
      throw editedError(name, place.scope, editsInWords(edits), edits);
    };
    verdicts.push(await judge({ name, scope: place.scope, path }, check));
    const copy = state.ledger.get(name)?.canary?.copy;
    if (!copy) continue;
    catalog.admit(copy);
    verdicts.push(
      await judge({ ...copy, name: `${name} (canary)` }, async () =>
        checkEntry(installer, await catalog.locate(copy.path)),
      ),
    );
  }
  for (const entry of (await catalog.scan()).entries) {
    const isOther = entry.scope === place.scope && !entry.installation && isWanted(entry.name);
    if (
      isOther &&
      (signersNeeded(place.scope, config.policy.requireSignature) > 0 || statOf(`${entry.path}/${SIGNATURE_FILE}`))
    )
      verdicts.push(await verifyEntry(installer, entry));
  }
  return verdicts;
}
