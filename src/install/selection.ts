import { posix } from "node:path";
import { SkillcellError } from "../contract/errors.js";
import { didYouMean, listOf } from "../contract/nearest.js";
import { describeProblem } from "../contract/problem.js";
import { looseName, nameProblem } from "../contract/reference.js";
import type { LockEntry } from "../packages/locks/lock-file.js";
import { type LeftOut, leftOutInWords, lineageOf } from "../packages/sources/source.js";
import { caseless, clashIn } from "../packages/sources/tree.js";
import type { Installer } from "./installer.js";
import type { Offer, OfferedSkill } from "./listing.js";

/* Which of a source's skills a command takes, and the names under which they are installed. */

/** The values of a repeated flag, each of which may be a list with commas. */
export function splitLists(lists: string[] = []): string[] {
  return lists.flatMap((list) => list.split(/\s*,\s*/));
}

/** The shortest text that chooses this skill alone: its name, `plugin:name`, or its path. */
export function selectorOf({ skills }: Pick<Offer, "skills">, skill: OfferedSkill): string {
  const others = skills.filter((each) => each !== skill && each.name === skill.name && !each.copyOf);
  if (others.length === 0) return skill.name;
  const plugin = skill.plugins.find((name) => !others.some(({ plugins }) => plugins.includes(name)));
  return plugin === undefined ? `./${skill.path}` : `${plugin}:${skill.name}`;
}

/** Throws why a source offers nothing, or nothing of the name that was typed. */
export function throwNotFound({ listing: { request, walker }, skills, leftOut }: Offer, typed?: string): never {
  const failed = [...walker.tree.items].flatMap(([path, { failure }]) =>
    failure && (typed === undefined || path === typed || posix.basename(path) === typed) ? failure : [],
  );
  if (failed.length === 1) throw failed[0];
  const names = [...new Set(skills.map(({ name }) => name))];
  const known = names.length > 0 ? [`It has ${listOf(names)}.`] : [];
  const message = `\`${request.text}\` has no skill ${typed === undefined ? "to take" : `named \`${typed}\``}.`;
  throw new SkillcellError("not_found", message, {
    hint: didYouMean(typed ?? "", typed ? names : []) ?? [...known, ...leftOut.map(leftOutInWords)].join("\n"),
    details: { leftOut },
  });
}

/** The skills that a name, `plugin:name`, a path or a folder's name stands for. */
export function skillsNamed(offer: Offer, written: string): OfferedSkill[] {
  const typed = written.normalize("NFC");
  const asPath = posix.join(typed, ".").replace(/^\.$|(?:^|\/)skill\.md$/i, "");
  const tests: ((skill: OfferedSkill) => boolean)[] = [
    ({ name }) => name === typed,
    ({ name, plugins }) => plugins.some((plugin) => `${plugin}:${name}` === typed),
    ({ path }) => path.normalize("NFC") === asPath,
    ({ name, path }) => looseName(name) === looseName(typed) || posix.basename(path) === typed,
  ];
  const found = tests.map((test) => offer.skills.filter(test)).find(({ length }) => length > 0);
  return found ?? throwNotFound(offer, typed);
}

export function skillNamed(offer: Offer, typed: string): OfferedSkill {
  const matches = skillsNamed(offer, typed);
  const distinct = matches.filter(({ copyOf }) => !copyOf || !matches.includes(copyOf));
  if (offer.own && distinct.includes(offer.own)) return offer.own;
  if (distinct.length === 1) return distinct[0] as OfferedSkill;
  const selectors = distinct.map((skill) => selectorOf(offer, skill));
  throw new SkillcellError(
    "usage",
    `\`${offer.listing.request.text}\` has ${distinct.length} skills named \`${typed}\`.`,
    {
      hint: `Pass one of these to \`--skill\`: ${listOf(selectors)}.`,
      details: { skills: selectors },
    },
  );
}

/** Why taking every skill passes this one over, if it does. */
function reasonToPass({ contract, errors, copyOf, listing, path }: OfferedSkill): string | undefined {
  if (copyOf) return `it repeats \`${copyOf.path || "."}\``;
  if (!contract) return errors.map(describeProblem).join(" ").replace(/\.$/, "");
  try {
    return clashIn(listing.walker.list(path, () => undefined).keys());
  } catch (error) {
    if (!(error instanceof SkillcellError)) throw error;
    return error.message.replace(/\.$/, "");
  }
}

/** Chooses from a source. Unless the user named the skills, `leftOut` accounts for all that is not chosen. */
export async function choose(
  { options, dialogue }: Installer,
  offer: Offer,
  names: string[],
  takesAll: boolean,
): Promise<{ chosen: OfferedSkill[]; leftOut: LeftOut[] }> {
  const { skills, own, listing } = offer;
  if (names.length > 0 && !names.includes("*"))
    return { chosen: [...new Set(names.map((name) => skillNamed(offer, name)))], leftOut: [] };
  if (skills.length === 0) throwNotFound(offer);
  const isAll = takesAll || names.includes("*");
  const what = (skill: OfferedSkill) => `\`${selectorOf(offer, skill)}\``;
  if (own && !isAll) {
    const reason = `it is a skill within \`${own.name}\`, and \`--skill\` or \`--all\` installs it as one of its own`;
    const inner = skills.flatMap((skill) => (skill === own ? [] : { what: what(skill), reason }));
    return { chosen: [own], leftOut: [...offer.leftOut, ...inner] };
  }
  const reasons = skills.map(reasonToPass);
  const usable = skills.filter((_skill, at) => reasons[at] === undefined);
  // With nothing usable, the skills are taken all the same, so that the command fails with their own errors.
  if (usable.length === 0) return { chosen: skills, leftOut: offer.leftOut };
  const passed = skills.flatMap((skill, at) => (reasons[at] ? { what: what(skill), reason: reasons[at] } : []));
  const leftOut = [...offer.leftOut, ...passed];
  if (isAll || options.yes || skills.filter(({ copyOf }) => !copyOf).length === 1) return { chosen: usable, leftOut };
  for (const each of leftOut) dialogue.warn(leftOutInWords(each));
  const picked = await dialogue.choose?.(usable.map((skill) => ({ ...skill, name: selectorOf(offer, skill) })));
  if (picked?.length) return { chosen: usable.filter((skill) => picked.includes(selectorOf(offer, skill))), leftOut };
  const selectors = skills.flatMap((skill) => (skill.copyOf ? [] : selectorOf(offer, skill)));
  const orPlugin = skills.some(({ plugins }) => plugins.length > 0) ? " or `--plugin <name>`" : "";
  throw new SkillcellError(
    "usage",
    `\`${listing.request.text}\` has ${selectors.length} skills: ${listOf(selectors)}.`,
    {
      hint: `Choose with \`--skill <name>\`${orPlugin}, or take them all with \`--all\`.`,
    },
  );
}

/**
 * The name under which to install a chosen skill. A scope holds one skill of each name, so a skill that shares its name with
 * another of its source gets its plugin or folder as a prefix. It keeps the name under which it is already installed.
 */
export function installName(
  { state }: Installer,
  skill: OfferedSkill,
  chosen: OfferedSkill[],
  taken: string[],
): string {
  const { name, path, plugins, listing } = skill;
  const lineage = (at: string) => lineageOf({ ...listing.walker.tree.source, path: at });
  const installed = state.names.flatMap((as) => {
    const { name: own = as, resolved } = state.entry(as) as LockEntry;
    return caseless(own) === caseless(name) ? [{ as, lineage: lineageOf(resolved) }] : [];
  });
  const siblings = listing.found.filter((each) => each.path !== path && caseless(each.name) === caseless(name));
  const rivals = chosen.filter((each) => each !== skill && caseless(each.name) === caseless(name));
  if (siblings.length + rivals.length === 0) return name;
  const before = installed.find((each) => each.lineage === lineage(path));
  if (before) return before.as;
  const isHeld = installed.some((each) => siblings.some((sibling) => each.lineage === lineage(sibling.path)));
  if (rivals.length === 0 && !isHeld) return name;
  const shared = new Set([
    name,
    ...rivals.flatMap((each) => each.plugins),
    ...siblings.flatMap((each) => each.path.split("/")),
  ]);
  const prefixes = [...plugins, ...path.split("/").toReversed()].filter((each) => each && !shared.has(each));
  const used = new Set([...taken, ...state.names, ...chosen.map((each) => each.name)].map(caseless));
  const isFree = (each: string) => !nameProblem(each) && !used.has(caseless(each));
  const prefixed = prefixes.map((prefix) => `${prefix.replace(/^\./, "")}-${name}`).find(isFree);
  if (prefixed) return prefixed;
  if (![...taken, ...state.names].some((each) => caseless(each) === caseless(name))) return name;
  let count = 2;
  while (used.has(caseless(`${name}-${count}`))) count++;
  return `${name}-${count}`;
}
