import { isDeepStrictEqual } from "node:util";
import { type Action, type Contract, entryPoints } from "../contract/contract.js";
import { statOf } from "../disk/paths.js";
import type { LockEntry } from "../packages/locks/lock-file.js";
import { changesBetween } from "../packages/publishing/changes.js";
import { readShipped } from "../packages/publishing/shipped.js";
import { signersInWords } from "../packages/signing/signers.js";
import { knownKey } from "../packages/signing/trust.js";
import { isLocal } from "../packages/sources/kinds.js";
import { lineageOf } from "../packages/sources/source.js";
import type { FileMap } from "../packages/store/files.js";
import { hasNewCode } from "../review/changes.js";
import { newSince } from "../review/finding.js";
import { reviewFiles } from "../review/review.js";
import { resolveSkill } from "../runtime/index.js";
import { type Screening, screen } from "./acceptance.js";
import { affectedActions } from "./affected-actions.js";
import { draftFor, runsNothing } from "./approval.js";
import { type Candidate, storedCopyOf } from "./candidates.js";
import type { CommitPlan } from "./commit.js";
import { type Framing, obtainConsent, type Proposal } from "./consent.js";
import { packagesBeyond } from "./dependencies.js";
import { fromStore, isSameVersion } from "./fetch-locked.js";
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
  if (installer.options.dryRun && !known.contract?.package?.isProbed) return contract;
  if (packages.length > 0 && !known.contract?.package?.isProbed)
    await obtainConsent(installer, [{ ...entry, name, path: installPath, permissions: [], abilities, signers }]);
  return (await resolveSkill(host, installPath, { yes: true, signal: dialogue.signal })).skill.contract;
}

function signerChange({ host }: Installer, before: LockEntry, { entry, signers }: Candidate): Proposal["changes"] {
  const had = before.signers?.toSorted() ?? [];
  if (String(had) === String(entry.signers?.toSorted() ?? [])) return {};
  const names = had.map((id) => `${knownKey(host.home, id)?.name ?? "key"} ${id.slice(0, 16)}`);
  return { signers: { before: names.join(", ") || "unsigned", after: signersInWords(signers) } };
}

/** A version that is installed now. */
interface Present {
  contract?: Contract;
  /** Empty if neither the store nor the folder has the version, so that every file of the next one counts as new. */
  files: FileMap;
  /** If `adopt` wrote a sidecar for the skill: its path and its actions. */
  adopted?: { path: string; actions: Action[] };
}

async function presentVersions(installer: Installer, names: string[]): Promise<Map<string, Present>> {
  const entries = names.length > 0 ? (await installer.setup.catalog.scan()).entries : [];
  const found = new Map<string, Present>();
  for (const name of names) {
    const { contract: onDisk, sidecar } = entries.find(({ path }) => path === installer.installPath(name)) ?? {};
    const stored = await fromStore(installer, name, installer.state.entry(name) as LockEntry);
    const folder = installer.installPath(name);
    const files =
      stored?.files ?? (statOf(folder)?.isDirectory() ? (await readShipped(folder, () => undefined)).files : new Map());
    const present: Present = { contract: onDisk?.package ? onDisk : (stored?.contract ?? onDisk), files };
    if (sidecar?.hash && onDisk) {
      present.contract = stored?.contract ?? { ...onDisk, actions: [] };
      present.adopted = { path: sidecar.path, actions: onDisk.actions };
    }
    found.set(name, present);
  }
  return found;
}

async function changesTo(
  installer: Installer,
  candidate: Candidate,
  before: LockEntry,
  { contract: old, files: oldFiles, adopted }: Present,
  { detections }: Screening,
): Promise<Proposal["changes"]> {
  const { files, diff } = (await import("../review/compare.js")).compareVersions(oldFiles, candidate.files);
  return {
    ...(old && changesBetween(old, candidate.contract)),
    ...signerChange(installer, before, candidate),
    ...(adopted && {
      contract: adopted.path,
      affectedActions: affectedActions(adopted.actions, oldFiles, candidate.files),
    }),
    files,
    newFindings: newSince(reviewFiles(oldFiles), detections).map(({ finding }) => finding),
    diff: installer.options.diff ? diff : undefined,
    addedPackages: packagesBeyond(candidate.entry, before),
    removedPackages: packagesBeyond(before, candidate.entry),
  };
}

/** Code also arrives as a package, or as a command line in the manifest. */
function bringsNewCode(
  { files = [], addedPackages = [] }: Proposal["changes"] = {},
  old: Contract | undefined,
  now: Contract,
): boolean {
  const commandsOf = (contract: Contract) =>
    entryPoints(contract).flatMap(({ body }) => (body.kind === "process" ? [[body.command, body.pipeline]] : []));
  const known = old ? commandsOf(old) : [];
  const isKnown = (command: unknown) => known.some((each) => isDeepStrictEqual(each, command));
  return hasNewCode(files) || addedPackages.length > 0 || !commandsOf(now).every(isKnown);
}

/**
 * Works out what some versions could do once installed, and asks the user about anything new. For a version that was
 * here before, as in a rollback, it asks only about what is not approved.
 */
export async function propose(
  installer: Installer,
  candidates: Candidate[],
  isKnownVersion = false,
  framing?: Framing,
): Promise<Pick<CommitPlan, "approvals" | "screenings" | "toolPins"> & { proposals: Proposal[] }> {
  const { host, layout, state, options, dialogue } = installer;
  const screenings = candidates.map((candidate) => screen(installer, candidate));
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
  const [proposals, asked, approvals]: [Proposal[], Proposal[], NonNullable<CommitPlan["approvals"]>] = [[], [], []];
  const toolPins: CommitPlan["toolPins"] = [];
  const contracts: Contract[] = [];
  for (const candidate of candidates) contracts.push(await probed(installer, candidate));
  for (const [at, candidate] of candidates.entries()) {
    const { name, signers, entry } = candidate;
    const [contract, before] = [contracts[at] as Contract, state.entry(name)];
    const [old, screening] = [present.get(name), screenings[at] as Screening];
    const { abilities, approval, isNew } = await draftFor(installer, candidate, replaced);
    const changes = before && old && (await changesTo(installer, { ...candidate, contract }, before, old, screening));
    const isNextServer = changes && entry.resolved.server?.command && !isSameVersion(before, entry);
    const listed = isNextServer
      ? await (await import("./server-tools.js")).toolChangesOf(installer, candidate)
      : undefined;
    if (listed?.tools) toolPins.push([name, listed.tools]);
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
      findings: screening.detections.map(({ finding }) => finding),
      isServer: entry.resolved.server && (true as const),
      previous: before?.version,
      changes: listed ? { ...changes, tools: listed.inWords } : changes,
    };
    const isMore =
      changes !== undefined &&
      (changes.signers !== undefined ||
        (approval !== undefined && !!changes.addedPermissions?.length) ||
        !!changes.newFindings?.length ||
        bringsNewCode(changes, old?.contract, contract));
    if (changes?.diff) dialogue.showDiff?.(`Changes to ${name}:\n${changes.diff}`);
    proposals.push(one);
    if (framing || isNew || listed?.hasUnseen || (isMore && !isKnownVersion)) asked.push(one);
    if (approval) approvals.push([name, approval]);
  }
  if (!options.dryRun) await obtainConsent(installer, asked, screenings, framing);
  return { proposals, approvals, screenings, toolPins };
}
