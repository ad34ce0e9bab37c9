import { SkillcellError } from "../contract/errors.js";
import { didYouMean, listOf } from "../contract/nearest.js";
import { contractOf, type FoundSkill, skillsUnder, unsearched } from "../packages/sources/discover.js";
import { type Marketplace, type PluginEntry, readMarketplace, readPlugin } from "../packages/sources/marketplace.js";
import { type LeftOut, type Source, type SourceRequest, unpinned } from "../packages/sources/source.js";
import { caseless } from "../packages/sources/tree.js";
import { digestOfFiles, type FileMap } from "../packages/store/files.js";
import { discoverIn, type SourceListing } from "./candidates.js";
import type { Installer } from "./installer.js";

/* Everything that a source offers, for `add` and `review`. Whatever cannot be offered is in `leftOut`, with the reason. */

export interface OfferedSkill extends FoundSkill {
  /** The source that holds the skill's files. For a plugin that lies elsewhere, this is not the one that was typed. */
  listing: SourceListing;
  plugins: string[];
  /** Set for a skill of a plugin that lies elsewhere. */
  marketplace?: Source;
  /** The skill of the same name that this repeats, with the same files or in an agent's own folder. */
  copyOf?: OfferedSkill;
}

export interface Offer {
  listing: SourceListing;
  skills: OfferedSkill[];
  /** The skill whose own folder was named, if there is one. */
  own?: OfferedSkill;
  leftOut: LeftOut[];
}

const IN_AGENT_FOLDER = /(?:^|\/)\.[^/]+\/skills\//;

const offered = (listing: SourceListing): OfferedSkill[] =>
  listing.found.map((found) => ({ ...found, listing, plugins: [] }));

/** Runs a step whose failure leaves one thing out. Where the user asked for that thing, the failure is thrown. */
async function orLeftOut<Value>(leftOut: LeftOut[] | undefined, what: string, step: () => Promise<Value>) {
  try {
    return await step();
  } catch (error) {
    if (!leftOut || !(error instanceof SkillcellError) || error.code === "cancelled") throw error;
    leftOut.push({ what, reason: error.message.replace(/\.$/, "") });
    return undefined;
  }
}

/** Marks the skills that a plugin holds, and returns what else the plugin has. */
async function markMembers(
  listing: SourceListing,
  skills: OfferedSkill[],
  { name, keys }: PluginEntry,
  folder: string,
  isShared: boolean,
): Promise<LeftOut[]> {
  const { walker } = listing;
  const { declared, folders, otherParts } = await readPlugin(walker, keys, folder, isShared);
  const paths = new Set(folders.flatMap((each) => skillsUnder(walker, each)));
  const members = skills.filter(({ path }) => paths.has(path) || (path === folder && declared.length === 0));
  for (const skill of members) skill.plugins.push(name);
  const leftOut = declared
    .filter((path) => skillsUnder(walker, path).length === 0)
    .map((path) => ({ what: `\`${path}\``, reason: `the plugin \`${name}\` lists it, and there is no skill there` }));
  const parts = new Intl.ListFormat("en-GB").format(otherParts);
  if (members.length === 0)
    leftOut.push({ what: `The plugin \`${name}\``, reason: `it has no skills${parts && `, only ${parts}`}` });
  else if (parts) leftOut.push({ what: `A part of the plugin \`${name}\``, reason: `its ${parts} are not skills` });
  return leftOut;
}

async function offerElsewhere(installer: Installer, plugin: PluginEntry, from: Source, offer: Offer): Promise<void> {
  const request = plugin.request as SourceRequest;
  const whole = await discoverIn(installer, request);
  const skills = offered(whole).map((skill) => ({ ...skill, marketplace: from }));
  // Copilot's marketplaces may name the folder of the plugin's manifest, whose paths start at the repository's top.
  if (skills.length === 0 && whole.start === ".github/plugin")
    return offerElsewhere(installer, { ...plugin, request: withPath(request, undefined) }, from, offer);
  const isShared = plugin.keys.skills !== undefined;
  offer.leftOut.push(...(await unsearched(whole.walker, whole.start)));
  offer.leftOut.push(...(await markMembers(whole, skills, plugin, whole.start, isShared)));
  offer.skills.push(...skills.filter(({ plugins }) => plugins.length > 0));
}

const withPath = (request: SourceRequest, path: string | undefined): SourceRequest => ({
  ...request,
  source: { ...request.source, path },
});

export function pluginNamed(marketplace: Marketplace | undefined, name: string, text: string): PluginEntry {
  const names = marketplace?.plugins.map((each) => each.name) ?? [];
  const plugin = marketplace?.plugins.find((each) => each.name === name.normalize("NFC"));
  if (plugin?.problem)
    throw new SkillcellError("not_found", `The plugin \`${name}\` cannot be read: ${plugin.problem}.`);
  if (plugin) return plugin;
  throw new SkillcellError("not_found", `\`${text}\` has no plugin named \`${name}\`.`, {
    hint: didYouMean(name, names) ?? (names.length > 0 ? `It has ${listOf(names)}.` : "It has no plugins."),
  });
}

/** Marks each skill's plugins. A plugin that lies in another source is fetched only if `wanted` names it. */
async function addPlugins(installer: Installer, listing: SourceListing, offer: Offer, wanted: string[]): Promise<void> {
  const { walker, start, request } = listing;
  const isAll = wanted.includes("*");
  const tolerated = wanted.length === 0 || isAll ? offer.leftOut : undefined;
  const reading = () => readMarketplace(walker, start);
  const marketplace = await orLeftOut(wanted.length === 0 ? offer.leftOut : undefined, "The list of plugins", reading);
  const named = wanted.flatMap((name) => (name === "*" ? [] : pluginNamed(marketplace, name, request.text)));
  const own = [...offer.skills];
  tolerated?.push(...(marketplace?.leftOut ?? []));
  for (const plugin of tolerated ? (marketplace?.plugins ?? []) : new Set(named)) {
    const { name, folder, problem } = plugin;
    const what = `The plugin \`${name}\``;
    await orLeftOut(tolerated, what, async () => {
      if (folder !== undefined)
        offer.leftOut.push(...(await markMembers(listing, own, plugin, folder, folder === start)));
      else if (problem) offer.leftOut.push({ what, reason: problem });
      else if (wanted.length > 0)
        await offerElsewhere(installer, plugin, { ...unpinned(walker.tree.source), path: start || undefined }, offer);
      else {
        const reason = `it is in another source, \`${plugin.request?.text}\`, which \`--plugin ${name}\` fetches`;
        offer.leftOut.push({ what, reason });
      }
    });
  }
  if (wanted.length === 0) return;
  if (isAll)
    for (const { path } of own.filter(({ plugins }) => plugins.length === 0))
      offer.leftOut.push({ what: `\`${path || "."}\``, reason: "it is in no plugin" });
  offer.skills = offer.skills.filter(({ plugins }) => plugins.length > 0);
}

async function markCopies(skills: OfferedSkill[]): Promise<void> {
  const digests = new Map<OfferedSkill, string | undefined>();
  const firsts = new Map<string, OfferedSkill[]>();
  for (const skill of skills) {
    const earlier = firsts.get(caseless(skill.name)) ?? [];
    if (IN_AGENT_FOLDER.test(skill.path)) skill.copyOf = earlier.find(({ listing }) => listing === skill.listing);
    for (const each of skill.copyOf || earlier.length === 0 ? [] : [skill, ...earlier]) {
      const { walker } = each.listing;
      const read = async () =>
        digestOfFiles((await walker.read([walker.list(each.path, () => undefined)]))[0] as FileMap);
      // A skill that cannot be read is no copy. Its error is reported if it is chosen.
      if (!digests.has(each)) digests.set(each, await orLeftOut([], "", read));
    }
    skill.copyOf ??= earlier.find((each) => digests.get(skill) && digests.get(each) === digests.get(skill));
    if (!skill.copyOf) firsts.set(caseless(skill.name), [...earlier, skill]);
  }
}

/** Lists a source. With `plugins`, only their skills are offered. `skills` spares the mounts that those do not need. */
export async function listSource(
  installer: Installer,
  request: SourceRequest,
  { plugins = [], skills = [] }: { plugins?: string[]; skills?: string[] } = {},
): Promise<Offer> {
  const names = plugins.length > 0 ? [] : [...skills, ...(request.skill ? [request.skill] : [])];
  const listing = await discoverIn(installer, request, { names });
  const { walker, start } = listing;
  const leftOut = plugins.length === 0 || plugins.includes("*") ? await unsearched(walker, start) : [];
  const offer: Offer = { listing, skills: offered(listing), leftOut };
  await addPlugins(installer, listing, offer, plugins);
  await markCopies(offer.skills);
  if (plugins.length === 0) offer.own = offer.skills.find(({ path }) => path === start);
  if (offer.skills.length + offer.leftOut.length === 0) contractOf(undefined, request.text);
  return offer;
}
