import { resolve } from "node:path";
import { SkillcellError } from "../contract/errors.js";
import { didYouMean, listOf } from "../contract/nearest.js";
import { describeProblem } from "../contract/problem.js";
import { looseName, nameProblem } from "../contract/reference.js";
import { realPath } from "../disk/paths.js";
import { contractOf, type FoundSkill } from "../packages/sources/discover.js";
import type { SourceRequest } from "../packages/sources/source.js";
import { checkSameSource } from "./admission.js";
import { AGENT_NAMES, agentNamed } from "../catalog/agents.js";
import { type Candidate, candidatesFrom, discoverIn, renamed, type SourceListing } from "./candidates.js";
import { type InstallOutcome, install } from "./install.js";
import type { Installer } from "./installer.js";

export interface SkillSelection {
  skill?: string[];
  all?: boolean;
  as?: string;
  agent?: string[];
}

export async function listSource(
  installer: Installer,
  request: SourceRequest,
  how?: { keepsNamesakes: boolean },
): Promise<SourceListing> {
  const listing = await discoverIn(installer, request, how);
  if (listing.found.length === 0) contractOf(undefined, request.text);
  return listing;
}

export function foundNamed({ found, request }: SourceListing, name: string): FoundSkill {
  const match =
    found.find((each) => each.name === name.normalize("NFC")) ??
    found.find((each) => looseName(each.name) === looseName(name) || each.path.split("/").at(-1) === name);
  if (match) return match;
  const names = found.map((each) => each.name);
  throw new SkillcellError("not_found", `\`${request.text}\` has no skill named \`${name}\`.`, {
    hint: didYouMean(name, names) ?? `It has ${listOf(names)}.`,
  });
}

async function choose(
  { options, dialogue }: Installer,
  listing: SourceListing,
  { skill = [], all }: SkillSelection,
): Promise<FoundSkill[]> {
  const { found, request } = listing;
  const isWhole = (typed: string) => found.some(({ name }) => name === typed);
  const names = [
    ...skill.flatMap((typed) => (isWhole(typed) ? typed : typed.split(/\s*,\s*/))),
    ...(request.skill ? [request.skill] : []),
  ];
  if (names.length > 0 && !names.includes("*")) return [...new Set(names.map((name) => foundNamed(listing, name)))];
  const loading = found.filter(({ contract }) => contract);
  if (found.length === 1 || loading.length === 0) return found;
  for (const { name, errors } of found.filter(({ contract }) => !contract))
    dialogue.warn(`\`${name}\` is left out. ${errors.map(describeProblem).join(" ")}`);
  if (all || options.yes || names.includes("*")) return loading;
  const picked = (await dialogue.choose?.(loading)) ?? [];
  if (picked.length > 0) return loading.filter(({ name }) => picked.includes(name));
  throw new SkillcellError(
    "usage",
    `\`${request.text}\` has ${found.length} skills: ${listOf(found.map(({ name }) => name))}.`,
    {
      hint: "Choose with `--skill <name>`, or take them all with `--all`.",
    },
  );
}

function checkNotInPlace(installer: Installer, { name, entry: { resolved } }: Candidate): void {
  const folder =
    resolved.type === "folder" && realPath(resolve(installer.layout.base, resolved.location, resolved.path ?? ""));
  if (folder !== installer.installPath(name)) return;
  throw new SkillcellError("conflict", `\`${folder}\` is both the source and the place to install it.`, {
    hint: `It is there already, and runs as \`${name}\`.`,
  });
}

/** The agents that the values of `--agent` name. */
export function agentsIn(lists: string[]): string[] {
  return lists.flatMap((list) => (list === "*" ? AGENT_NAMES : list.split(/\s*,\s*/))).map(agentNamed);
}

export async function add(
  installer: Installer,
  requests: SourceRequest[],
  selection: SkillSelection,
): Promise<InstallOutcome> {
  const { as: alias, agent = [] } = selection;
  const agents = agentsIn(agent);
  const problem = alias === undefined ? undefined : nameProblem(alias);
  if (problem) throw new SkillcellError("usage", `\`${alias}\` cannot name a skill: ${problem}.`);
  const chosen = new Map<string, Candidate>();
  for (const request of requests) {
    const listing = await listSource(installer, request);
    const found = await choose(installer, listing, selection);
    if (alias !== undefined && found.length * requests.length > 1)
      throw new SkillcellError("usage", "`--as` names one skill, and several were chosen.", {
        hint: "Choose one with `--skill`.",
      });
    for (const taken of await candidatesFrom(installer, listing, found)) {
      const candidate = renamed(taken, alias?.normalize("NFC") ?? taken.name);
      const before = chosen.get(candidate.name)?.entry ?? installer.state.entry(candidate.name);
      checkNotInPlace(installer, candidate);
      if (before) checkSameSource(candidate, before);
      const dependencies = before?.digest === candidate.entry.digest ? before.dependencies : undefined;
      const entry = { ...candidate.entry, dependencies, agents: [...new Set([...(before?.agents ?? []), ...agents])] };
      chosen.set(candidate.name, { ...candidate, entry });
    }
  }
  return install(installer, [...chosen.values()]);
}
