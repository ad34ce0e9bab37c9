import { posix, resolve } from "node:path";
import type { Contract } from "../contract/contract.js";
import { SkillcellError } from "../contract/errors.js";
import type { StoredCopy } from "../contract/installation.js";
import type { Scope } from "../contract/scope.js";
import { sha256 } from "../disk/files.js";
import type { LockEntry } from "../packages/locks/lock-file.js";
import { checkSignature } from "../packages/signing/signed-files.js";
import type { Signer } from "../packages/signing/signers.js";
import { SIGNATURE_FILE } from "../packages/snapshot.js";
import { contractOf, discover, type FoundSkill, missingEntries, readingOf } from "../packages/sources/discover.js";
import { isLocal } from "../packages/sources/kinds.js";
import { type MountRules, withMounts } from "../packages/sources/mounts.js";
import { lineageOf, type Source, type SourceRequest, type Tree } from "../packages/sources/source.js";
import { checkPortable, isWithin, TreeWalker } from "../packages/sources/tree.js";
import { digestOfFiles, executablesOf, type FileMap } from "../packages/store/files.js";
import type { Installer } from "./installer.js";
import { minimumAgeOf } from "./source-policy.js";

/** One version of a skill, checked and in the store, that may be installed. */
export interface Candidate {
  name: string;
  entry: LockEntry;
  contract: Contract;
  files: FileMap;
  /** The skill's folder in the store. */
  path: string;
  origin: string | undefined;
  signers: Signer[];
  /** Asks the source when it released this version. Absent for a version that came from the store. */
  releasedAt?(): Promise<number | undefined>;
}

/** An open source, and the skills that a request found in it. */
export interface SourceListing {
  request: SourceRequest;
  walker: TreeWalker;
  /** The folder of the source that the request names. */
  start: string;
  found: FoundSkill[];
}

/** Identifies a publisher. An approval is tied to this hash, so it carries over to the publisher's later versions. */
export function originOf(publisher: Source): string | undefined {
  // A relative path means something else in each workspace.
  if (isLocal(publisher) && !/^file:/i.test(publisher.location)) return undefined;
  return sha256(lineageOf(publisher)).slice(0, 32);
}

export function storedCopyOf({ name, entry, path, origin }: Candidate, installPath: string, scope: Scope): StoredCopy {
  return {
    name,
    ownName: entry.name ?? name,
    installPath,
    digest: entry.digest,
    signers: entry.signers ?? [],
    dependencies: entry.dependencies,
    origin,
    path,
    scope,
  };
}

/** The folders that hold the named skills, if each name is known before any mount is fetched. */
function foldersOf(walker: TreeWalker, found: FoundSkill[], names: string[]): string[] | undefined {
  const mounts = [...walker.tree.items].flatMap(([path, { mount }]) => (mount ? path : []));
  const folders = names.map((name) => [
    ...found.flatMap((each) => (each.name === name ? each.path : [])),
    ...mounts.filter((path) => posix.basename(path) === name),
  ]);
  return names.length > 0 && folders.every(({ length }) => length > 0) ? folders.flat() : undefined;
}

/**
 * Opens a source, and finds its skills. With `names`, mounts that those skills do not need may stay unfetched. With `locked`,
 * the mounts that the entry has must be fetched, and `isExact` leaves out any other, as they were when it was locked.
 */
export async function discoverIn(
  { sources, layout }: Installer,
  request: SourceRequest,
  { names = [], locked, isExact }: { names?: string[]; locked?: LockEntry; isExact?: boolean } = {},
): Promise<SourceListing> {
  const opened = await sources.open(request);
  const { type, location, asset } = request.source;
  const under = (asset ? "" : (request.source.path ?? (request.refAndPath && opened.tree.source.path))) || "";
  const top = type === "folder" ? resolve(layout.base, location) : undefined;
  const isLocked = ({ source }: SourceRequest) =>
    locked?.includes?.some((each) => each.location === source.location) === true;
  const rules: MountRules = {
    isRequired: (mount, path) => isWithin(path, under) || isLocked(mount),
    async open(mount) {
      if (!isExact || isLocked(mount) || type === "well-known") return (await sources.open(mount)).tree;
      throw new SkillcellError("not_found", "The lock file does not list it.");
    },
  };
  const listingOf = async (walker: TreeWalker): Promise<SourceListing> => {
    const start = walker.follow(under);
    return {
      request,
      walker,
      start: typeof start === "string" ? start : under,
      found: await discover(walker, under, top),
    };
  };
  const hasMounts = [...opened.tree.items.values()].some(({ mount }) => mount);
  const needed = hasMounts && names.length > 0 && foldersOf(opened, await discover(opened, under, top), names);
  if (needed) {
    const listing = await listingOf(await withMounts(opened, needed, rules));
    if (names.every((name) => listing.found.some((each) => each.name === name))) return listing;
  }
  return listingOf(await withMounts(opened, [under], rules));
}

/**
 * Finds the skill in the archives of a GitHub release. This is for a repository that does not commit its built entry.
 */
async function fromRelease(
  installer: Installer,
  source: Source,
  contract: Contract,
  missing: string,
): Promise<[FileMap, Source, Tree]> {
  const { releaseArchives } = await import("../packages/sources/github-release.js");
  for (const tag of source.ref ? [source.ref, undefined] : [undefined]) {
    for await (const tree of releaseArchives(source, tag, installer.dialogue.signal)) {
      const walker = new TreeWalker(tree);
      const built = (await discover(walker)).find(({ name }) => name === contract.name);
      // The latest release can replace a named branch or commit only if it has the same version.
      if (!built?.contract || (source.ref && !tag && built.contract.version !== contract.version)) continue;
      const [files] = (await walker.read([walker.list(built.path, installer.dialogue.warn)])) as [FileMap];
      if (missingEntries(built.contract, files).length === 0) return [files, tree.source, tree];
    }
  }
  throw new SkillcellError("invalid_manifest", `\`${contract.name}\` lacks its entry \`${missing}\`.`, {
    hint: "Nothing is built at install. Its author can commit the file, publish to a registry, or attach the output of `skillcell pack` to a GitHub release.",
  });
}

/** Checks the signature of a skill's files, and puts the files in the store. */
export async function candidateOf(
  { host, store, dialogue }: Installer,
  name: string,
  all: FileMap,
  from: Pick<LockEntry, "source" | "resolved" | "includes">,
  origin: string | undefined,
  known?: Contract,
): Promise<Candidate> {
  const read = known ?? contractOf(await readingOf(name, all), name);
  const { files, digest, signers } = await checkSignature(host.home, all, read, dialogue.warn);
  const contract = files === all ? read : contractOf(await readingOf(name, files), name);
  const { version, uses } = contract;
  const entry = {
    ...from,
    version,
    digest,
    signers: signers.map(({ id }) => id).sort(),
    uses,
    executables: executablesOf(files),
  };
  return { name: contract.name, entry, contract, files, path: await store.put(digest, files, origin), origin, signers };
}

/** Drops secrets such as `.env` from a local folder's files, so that they reach neither the project nor the store. */
async function withoutSecrets({ dialogue }: Installer, files: FileMap): Promise<FileMap> {
  const secrets = (await import("../packages/publishing/shipped.js")).secretsAmong(files);
  for (const path of secrets) dialogue.warn(`\`${path}\` is left out: it looks like a secret.`);
  return new Map([...files].filter(([path]) => !secrets.has(path)));
}

/** The mounts that hold some of these paths. A site's own files are no other source. */
function mountsHolding({ mounted = new Map(), source: own }: Tree, paths: string[]): Tree[] {
  return [...mounted].flatMap(([folder, tree]: [string, Tree]) => {
    const isOwn = own.type === "well-known" && tree.source.location.startsWith(`${own.location}/`);
    return !isOwn && paths.some((path) => isWithin(folder, path)) ? tree : [];
  });
}

/** The time of the newest part for which the policy sets an age. It is unknown if any such part's is. */
async function newestRelease({ setup, layout }: Installer, trees: Tree[]): Promise<number | undefined> {
  const aged = trees.filter(({ source }) => minimumAgeOf(setup.config.policy, source, layout.base) > 0);
  const times = await Promise.all(aged.map((tree) => tree.releasedAt?.() ?? Number.NaN));
  return Math.max(0, ...times) || undefined;
}

export async function candidatesFrom(
  installer: Installer,
  { request, walker }: SourceListing,
  chosen: FoundSkill[],
  lockedDigest?: string,
): Promise<Candidate[]> {
  const { source, publisher } = walker.tree;
  const contracts = chosen.map((found) => contractOf(found, request.text));
  const places = chosen.map(({ path }) => walker.list(path, installer.dialogue.warn));
  const lists = await walker.read(places);
  const candidates: Candidate[] = [];
  for (const [at, contract] of contracts.entries()) {
    const path = source.asset ? request.source.path : chosen[at]?.path || undefined;
    const listed = lists[at] as FileMap;
    const mounts = mountsHolding(walker.tree, [...(places[at]?.values() ?? [])]);
    const includes = mounts.length > 0 ? mounts.map((tree) => tree.source) : undefined;
    // Files that match the locked digest are kept whole, because a restore must reproduce that digest.
    const isLocked = () => lockedDigest !== undefined && digestOfFiles(listed) === lockedDigest;
    // The check of a signature drops all that the author did not sign, secrets included.
    const isWhole = source.type !== "folder" || listed.has(SIGNATURE_FILE) || isLocked();
    const own: [FileMap, Source, Tree] = [
      isWhole ? listed : await withoutSecrets(installer, listed),
      { ...source, ref: request.source.ref ?? source.ref, path },
      walker.tree,
    ];
    const [missing] = missingEntries(contract, own[0]);
    const [files, resolved, tree] =
      missing === undefined ? own : await fromRelease(installer, own[1], contract, missing);
    if (lockedDigest === undefined) checkPortable(contract.name, files.keys());
    const origin = publisher && originOf({ ...publisher, path });
    const known = missing === undefined ? contract : undefined;
    const candidate = await candidateOf(
      installer,
      contract.name,
      files,
      { source: request.text, resolved, includes },
      origin,
      known,
    );
    candidates.push({ ...candidate, releasedAt: () => newestRelease(installer, [tree, ...mounts]) });
  }
  return candidates;
}

export function renamed(candidate: Candidate, name: string): Candidate {
  const own = candidate.contract.name;
  return { ...candidate, name, entry: { ...candidate.entry, name: name === own ? undefined : own } };
}
