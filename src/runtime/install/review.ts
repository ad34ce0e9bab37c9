import type { Contract } from "../../contract/contract.js";
import { formatPermission } from "../../contract/permission.js";
import type { Locked } from "../../packages/installs/lock-file.js";
import { changesBetween, permissionsOf } from "../../packages/publishing/changes.js";
import { signersInWords } from "../../packages/signing/signers.js";
import { knownKey } from "../../packages/signing/trust.js";
import { isLocal, lineageOf } from "../../packages/sources/source.js";
import { draftFor, runsNothing } from "./approval.js";
import { type Candidate, storedCopyOf } from "./candidates.js";
import type { Plan } from "./commit.js";
import { obtainConsent, type Review } from "./consent.js";
import { packagesBeyond } from "./dependencies.js";
import { fromStore } from "./fetch-locked.js";
import type { Installer } from "./installer.js";

/** Asks a package for its contract, in a jail with no grant. Its own packages are installed for that, once approved. */
async function probed(installer: Installer, candidate: Candidate): Promise<Contract> {
  const { host, dialogue } = installer;
  const { name, contract, entry, signers } = candidate;
  if (!contract.package) return contract;
  const seat = installer.seat(name);
  const known = await (await host.setup()).catalog.locate(seat);
  const packages = Object.entries(contract.main?.dependencies ?? {}).map((pair) => pair.join("@"));
  const abilities = [`install and run the packages ${packages.join(", ")}`];
  if (packages.length > 0 && !known.contract?.package?.isProbed)
    await obtainConsent(installer, [{ ...entry, name, path: seat, permissions: [], abilities, signers }]);
  const [{ Call }, { resolveCall }] = await Promise.all([import("../call.js"), import("../call-steps.js")]);
  const call = new Call(host, seat, { yes: true });
  dialogue.signal.addEventListener("abort", () => call.cancellation.cancel(dialogue.signal.reason));
  return (await resolveCall(call)).skill.contract;
}

function signerChange({ host }: Installer, before: Locked, { entry, signers }: Candidate): Review["changes"] {
  const had = before.signers?.toSorted() ?? [];
  if (String(had) === String(entry.signers?.toSorted() ?? [])) return {};
  const names = had.map((id) => `${knownKey(host.home, id)?.name ?? "key"} ${id.slice(0, 16)}`);
  return { signers: { before: names.join(", ") || "unsigned", after: signersInWords(signers) } };
}

/** The contracts of the versions that are installed now, where they still load. */
async function presentContracts(installer: Installer, names: string[]): Promise<Map<string, Contract | undefined>> {
  const entries = names.length > 0 ? (await installer.setup.catalog.scan()).entries : [];
  const found = new Map<string, Contract | undefined>();
  for (const name of names) {
    const onDisk = entries.find(({ path }) => path === installer.seat(name))?.contract;
    const stored = onDisk?.package
      ? undefined
      : await fromStore(installer, name, installer.state.entry(name) as Locked);
    found.set(name, stored?.contract ?? onDisk);
  }
  return found;
}

/**
 * Works out what some versions could do once they are in place, and asks about whatever is new. A return to an earlier
 * version asks only for what is not approved.
 */
export async function review(
  installer: Installer,
  candidates: Candidate[],
  isReturn = false,
): Promise<Pick<Plan, "approvals"> & { reviews: Review[] }> {
  const { host, place, state } = installer;
  const replacing = candidates.map(({ name }) => name).filter((name) => state.entry(name));
  // A fetched skill keeps its approval by its origin. A local one has none, so its approval is carried over by digest.
  const replaced = new Map(
    candidates.flatMap(({ name, entry: { resolved } }) => {
      const before = state.ledger.get(name)?.entry;
      const isCarried = before && isLocal(resolved) && lineageOf(before.resolved) === lineageOf(resolved);
      return isCarried ? [[installer.seat(name), before.digest] as const] : [];
    }),
  );
  const present = await presentContracts(installer, replacing);
  if (!candidates.every(runsNothing))
    await host.showCopies(candidates.map((each) => storedCopyOf(each, installer.seat(each.name), place.scope)));
  const [reviews, asked, approvals]: [Review[], Review[], NonNullable<Plan["approvals"]>] = [[], [], []];
  const contracts: Contract[] = [];
  for (const candidate of candidates) contracts.push(await probed(installer, candidate));
  for (const [at, candidate] of candidates.entries()) {
    const { name, signers, entry } = candidate;
    const [contract, before, old] = [contracts[at] as Contract, state.entry(name), present.get(name)];
    const { abilities, approval, isNew } = await draftFor(installer, candidate, replaced);
    const changes = before && {
      ...(old && changesBetween(old, contract)),
      ...signerChange(installer, before, candidate),
      addedPackages: packagesBeyond(entry, before),
      removedPackages: packagesBeyond(before, entry),
    };
    const permissions = permissionsOf(contract).map(formatPermission);
    const { version, source, digest } = entry;
    const one = {
      name,
      version,
      source,
      digest,
      path: installer.seat(name),
      permissions,
      abilities,
      signers,
      previous: before?.version,
      changes,
    };
    const isMore = changes?.signers !== undefined || (approval !== undefined && !!changes?.addedPermissions?.length);
    reviews.push(one);
    if (isNew || (isMore && !isReturn)) asked.push(one);
    if (approval) approvals.push([name, approval]);
  }
  await obtainConsent(installer, asked);
  return { reviews, approvals };
}
