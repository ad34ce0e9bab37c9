import type { Action, Contract } from "../contract/contract.js";
import type { LockEntry } from "../packages/locks/lock-file.js";
import { changesBetween } from "../packages/publishing/changes.js";
import { readShipped } from "../packages/publishing/shipped.js";
import { signersInWords } from "../packages/signing/signers.js";
import { knownKey } from "../packages/signing/trust.js";
import { isLocal } from "../packages/sources/kinds.js";
import { lineageOf } from "../packages/sources/source.js";
import type { FileMap } from "../packages/store/files.js";
import { resolveSkill } from "../runtime/index.js";
import { affectedActions } from "./affected-actions.js";
import { draftFor, runsNothing } from "./approval.js";
import { type Candidate, storedCopyOf } from "./candidates.js";
import type { CommitPlan } from "./commit.js";
import { obtainConsent, type Review } from "./consent.js";
import { packagesBeyond } from "./dependencies.js";
import { fromStore } from "./fetch-locked.js";
import type { Installer } from "./installer.js";
import { accessOf } from "./preview.js";

/** Gets an npm package's contract by running it in a jail with no grant. The user first approves its dependencies. */
async function probed(installer: Installer, candidate: Candidate): Promise<Contract> {
  const { host, dialogue } = installer;
  const { name, contract, entry, signers } = candidate;
  if (!contract.package) return contract;
  const installPath = installer.installPath(name);
  const known = await (await host.setup()).catalog.locate(installPath);
  const packages = Object.entries(contract.main?.dependencies ?? {}).map((pair) => pair.join("@"));
  const abilities = [`install and run the packages ${packages.join(", ")}`];
  if (packages.length > 0 && !known.contract?.package?.isProbed)
    await obtainConsent(installer, [{ ...entry, name, path: installPath, permissions: [], abilities, signers }]);
  return (await resolveSkill(host, installPath, { yes: true, signal: dialogue.signal })).skill.contract;
}

function signerChange({ host }: Installer, before: LockEntry, { entry, signers }: Candidate): Review["changes"] {
  const had = before.signers?.toSorted() ?? [];
  if (String(had) === String(entry.signers?.toSorted() ?? [])) return {};
  const names = had.map((id) => `${knownKey(host.home, id)?.name ?? "key"} ${id.slice(0, 16)}`);
  return { signers: { before: names.join(", ") || "unsigned", after: signersInWords(signers) } };
}

/** A version that is installed now. */
interface Present {
  contract?: Contract;
  /** If `adopt` wrote a sidecar for the skill: its path, its actions, and the files that those actions run now. */
  adopted?: { path: string; actions: Action[]; files: FileMap };
}

async function presentVersions(installer: Installer, names: string[]): Promise<Map<string, Present>> {
  const entries = names.length > 0 ? (await installer.setup.catalog.scan()).entries : [];
  const found = new Map<string, Present>();
  for (const name of names) {
    const { contract: onDisk, sidecar } = entries.find(({ path }) => path === installer.installPath(name)) ?? {};
    const stored = onDisk?.package
      ? undefined
      : await fromStore(installer, name, installer.state.entry(name) as LockEntry);
    const present: Present = { contract: stored?.contract ?? onDisk };
    if (sidecar?.hash && onDisk) {
      const files = stored?.files ?? (await readShipped(installer.installPath(name), () => undefined)).files;
      present.contract = stored?.contract ?? { ...onDisk, actions: [] };
      present.adopted = { path: sidecar.path, actions: onDisk.actions, files };
    }
    found.set(name, present);
  }
  return found;
}

/**
 * Works out what some versions could do once installed, and asks the user about anything new. For a version that was
 * here before, as in a rollback, it asks only about what is not approved.
 */
export async function review(
  installer: Installer,
  candidates: Candidate[],
  isKnownVersion = false,
): Promise<Pick<CommitPlan, "approvals"> & { reviews: Review[] }> {
  const { host, layout, state } = installer;
  const replacing = candidates.map(({ name }) => name).filter((name) => state.entry(name));
  // A fetched skill keeps its approval by its origin. A local one has none, so its approval is carried over by digest.
  const replaced = new Map(
    candidates.flatMap(({ name, entry: { resolved } }) => {
      const before = state.ledger.get(name)?.entry;
      const isCarried = before && isLocal(resolved) && lineageOf(before.resolved) === lineageOf(resolved);
      return isCarried ? [[installer.installPath(name), before.digest] as const] : [];
    }),
  );
  const present = await presentVersions(installer, replacing);
  if (!candidates.every(runsNothing))
    await host.showCopies(candidates.map((each) => storedCopyOf(each, installer.installPath(each.name), layout.scope)));
  const [reviews, asked, approvals]: [Review[], Review[], NonNullable<CommitPlan["approvals"]>] = [[], [], []];
  const contracts: Contract[] = [];
  for (const candidate of candidates) contracts.push(await probed(installer, candidate));
  for (const [at, candidate] of candidates.entries()) {
    const { name, signers, entry } = candidate;
    const [contract, before] = [contracts[at] as Contract, state.entry(name)];
    const { contract: old, adopted } = present.get(name) ?? {};
    const { abilities, approval, isNew } = await draftFor(installer, candidate, replaced);
    const changes = before && {
      ...(old && changesBetween(old, contract)),
      ...signerChange(installer, before, candidate),
      ...(adopted && {
        contract: adopted.path,
        affectedActions: affectedActions(adopted.actions, adopted.files, candidate.files),
      }),
      addedPackages: packagesBeyond(entry, before),
      removedPackages: packagesBeyond(before, entry),
    };
    const { version, source, digest } = entry;
    const one = {
      name,
      version,
      source,
      digest,
      path: installer.installPath(name),
      ...accessOf(contract, candidate.files),
      abilities,
      signers,
      previous: before?.version,
      changes,
    };
    const isMore = changes?.signers !== undefined || (approval !== undefined && !!changes?.addedPermissions?.length);
    reviews.push(one);
    if (isNew || (isMore && !isKnownVersion)) asked.push(one);
    if (approval) approvals.push([name, approval]);
  }
  await obtainConsent(installer, asked);
  return { reviews, approvals };
}
