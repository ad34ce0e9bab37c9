import { SkillcellError } from "../contract/errors.js";
import type { LockEntry } from "../packages/locks/lock-file.js";
import { readMarketplace } from "../packages/sources/marketplace.js";
import { lineageOf, type Source, unpinned } from "../packages/sources/source.js";
import { withExecutables } from "../packages/store/files.js";
import { type Candidate, candidateOf, candidatesFrom, discoverIn, originOf, renamed } from "./candidates.js";
import { withPins } from "./dependencies.js";
import type { Installer } from "./installer.js";
import { listSource, type OfferedSkill, pluginNamed } from "./listing.js";

function isLocked({ entry }: Candidate, { digest, signers = [] }: LockEntry): boolean {
  return entry.digest === digest && String(entry.signers) === String(signers.toSorted());
}

async function publisherOf({ dialogue }: Installer, source: Source): Promise<Source> {
  if (source.type !== "npm") return source;
  const { Registry } = await import("../packages/sources/registry.js");
  return { ...source, registry: new Registry(source.registry, source.location, dialogue.signal).url };
}

/**
 * Finds a locked version in the store. The result has an origin only if this home once fetched those bytes from the
 * source that the entry names, so an edited lock file cannot borrow another publisher's approval.
 */
export async function fromStore(installer: Installer, name: string, entry: LockEntry): Promise<Candidate | undefined> {
  const copies = await installer.store.find(entry.digest);
  const claimed = copies.length > 0 ? originOf(await publisherOf(installer, entry.resolved)) : undefined;
  const isClaimed = ({ origins }: { origins: string[] }) => claimed !== undefined && origins.includes(claimed);
  for (const copy of copies.sort((a, b) => Number(isClaimed(b)) - Number(isClaimed(a)))) {
    try {
      const candidate = await candidateOf(
        installer,
        entry.name ?? name,
        withExecutables(copy.files, entry.executables),
        entry,
        isClaimed(copy) ? claimed : undefined,
      );
      if (isLocked(candidate, entry)) return { ...candidate, name, entry };
    } catch (error) {
      if (!(error instanceof SkillcellError && error.code === "integrity")) throw error;
    }
  }
  return undefined;
}

/** Adds the skill's name to any error from its source, because one command may fetch many skills. */
async function fetchSameSkill(
  installer: Installer,
  name: string,
  entry: LockEntry,
  resolved: Source,
  digest?: string,
): Promise<Candidate> {
  try {
    return await findSameSkill(installer, name, entry, resolved, digest);
  } catch (error) {
    if (!(error instanceof SkillcellError) || error.code === "cancelled") throw error;
    throw new SkillcellError(error.code, `\`${name}\`: ${error.message}`, error);
  }
}

/** Finds a skill whose folder has moved. Another skill of the same name must never take its place. */
async function findMoved(
  installer: Installer,
  entry: LockEntry,
  own: string,
  source: Source,
): Promise<OfferedSkill | undefined> {
  const { skills } = await listSource(installer, { text: entry.source, source }, { skills: [own] });
  const held = installer.state.names.map((name) => lineageOf((installer.state.entry(name) as LockEntry).resolved));
  const isInPlugin = ({ plugins }: OfferedSkill) =>
    !entry.plugin || entry.marketplace || plugins.includes(entry.plugin);
  const namesakes = skills.filter(
    (skill) =>
      skill.name === own &&
      !skill.copyOf &&
      isInPlugin(skill) &&
      !held.includes(lineageOf({ ...source, path: skill.path })),
  );
  return namesakes.length === 1 ? namesakes[0] : undefined;
}

/** The branch, commit or range that a plugin's marketplace names now. */
async function refInMarketplace(installer: Installer, entry: LockEntry, source: Source): Promise<string | undefined> {
  const walker = await installer.sources.open({ text: source.location, source });
  const { name, request } = pluginNamed(
    await readMarketplace(walker, source.path ?? ""),
    entry.plugin ?? "",
    source.location,
  );
  const whole = (each: Source) => lineageOf({ ...each, path: undefined });
  if (request && whole(request.source) === whole(entry.resolved))
    return request.source.ref ?? (request.refAndPath && entry.resolved.ref);
  throw new SkillcellError("conflict", `The plugin \`${name}\` has moved to \`${request?.text ?? source.location}\`.`, {
    hint: "That is another source. To follow it, remove the plugin's skills, and add them again.",
  });
}

async function findSameSkill(
  installer: Installer,
  name: string,
  entry: LockEntry,
  resolved: Source,
  digest?: string,
): Promise<Candidate> {
  const request = { text: entry.source, source: resolved };
  const own = entry.name ?? name;
  const listing = await discoverIn(installer, request, { locked: entry, isExact: digest !== undefined });
  const here = listing.found.find(({ path }) => path === listing.start);
  // A release's archive has a layout of its own, in which only the name finds the skill.
  const same = resolved.asset ? (listing.found.find((each) => each.name === own) ?? here) : here;
  if (same) return (await candidatesFrom(installer, listing, [same], digest))[0] as Candidate;
  const moved = await findMoved(installer, entry, own, { ...resolved, path: undefined });
  if (moved) return (await candidatesFrom(installer, moved.listing, [moved], digest))[0] as Candidate;
  throw new SkillcellError("not_found", `\`${entry.source}\` no longer has the skill \`${own}\`.`, {
    hint: "Remove it, or add it from where it is now.",
    details: { isGone: true },
  });
}

/** Returns exactly the version that an entry locks, from the store or else from its source. */
export async function fetchLocked(installer: Installer, name: string, entry: LockEntry): Promise<Candidate> {
  return (await fromStore(installer, name, entry)) ?? fromSource(installer, name, entry);
}

export async function fromSource(installer: Installer, name: string, entry: LockEntry): Promise<Candidate> {
  const fetched = await fetchSameSkill(installer, name, entry, entry.resolved, entry.digest);
  if (isLocked(fetched, entry))
    return { ...fetched, files: withExecutables(fetched.files, entry.executables), name, entry };
  const part = fetched.entry.digest === entry.digest ? "signatures" : "files";
  throw new SkillcellError(
    "integrity",
    `The ${part} of \`${name}\` at \`${entry.source}\` are not those that were locked.`,
    {
      hint: `If you expect that, \`skillcell update ${name}\` shows the change and locks it.`,
      details: { locked: entry.digest, found: fetched.entry.digest },
    },
  );
}

/** Returns the newest version on the branch or in the range that an entry follows. */
export async function fetchLatest(
  installer: Installer,
  name: string,
  entry: LockEntry,
  wanted?: string,
): Promise<Candidate> {
  const { agents, indirect, adoptedFrom, plugin, marketplace } = entry;
  const ref = wanted ?? (marketplace ? await refInMarketplace(installer, entry, marketplace) : entry.resolved.ref);
  const latest = renamed(await fetchSameSkill(installer, name, entry, { ...unpinned(entry.resolved), ref }), name);
  const kept = { agents, indirect, adoptedFrom, plugin, marketplace };
  return withPins(installer, { ...latest, entry: { ...latest.entry, ...kept } });
}

export function isSameVersion(a: LockEntry, b: LockEntry): boolean {
  const [one, other] = [a, b].map(({ digest, signers = [], executables = [], dependencies }) =>
    JSON.stringify([digest, signers.toSorted(), executables.toSorted(), dependencies]),
  );
  return one === other;
}
