import { resolve } from "node:path";
import { AGENT_NAMES, agentNamed } from "../catalog/agents.js";
import { SkillcellError } from "../contract/errors.js";
import { nameProblem } from "../contract/reference.js";
import { realPath } from "../disk/paths.js";
import { type LeftOut, leftOutInWords, type SourceRequest } from "../packages/sources/source.js";
import { checkSameSource } from "./admission.js";
import { type Candidate, candidatesFrom, renamed } from "./candidates.js";
import { type InstallOutcome, install } from "./install.js";
import type { Installer } from "./installer.js";
import { listSource, type OfferedSkill } from "./listing.js";
import { omissionsOf } from "./omissions.js";
import { choose, installName, splitLists } from "./selection.js";

export interface SkillSelection {
  skill?: string[];
  plugin?: string[];
  all?: boolean;
  as?: string;
  agent?: string[];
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

/** Reads the chosen skills of each source in one go, and says what they name that does not come with them. */
async function candidatesOf(installer: Installer, chosen: OfferedSkill[]): Promise<[OfferedSkill, Candidate][]> {
  const pairs: [OfferedSkill, Candidate][] = [];
  for (const listing of new Set(chosen.map((skill) => skill.listing))) {
    const skills = chosen.filter((skill) => skill.listing === listing);
    const folders = skills.map(({ path }) => path);
    for (const [at, candidate] of (await candidatesFrom(installer, listing, skills)).entries()) {
      const skill = skills[at] as OfferedSkill;
      for (const message of omissionsOf(listing.walker, skill.path, candidate.files, folders))
        installer.dialogue.warn(message);
      const entry = { ...candidate.entry, plugin: skill.plugins[0], marketplace: skill.marketplace };
      pairs.push([skill, { ...candidate, entry }]);
    }
  }
  return pairs;
}

export async function add(
  installer: Installer,
  requests: SourceRequest[],
  selection: SkillSelection,
): Promise<InstallOutcome> {
  const { as: alias, agent = [], all } = selection;
  const { warn } = installer.dialogue;
  const [agents, plugins] = [agentsIn(agent), splitLists(selection.plugin)];
  const problem = alias === undefined ? undefined : nameProblem(alias);
  if (problem) throw new SkillcellError("usage", `\`${alias}\` cannot name a skill: ${problem}.`);
  const candidates = new Map<string, Candidate>();
  const leftOut: LeftOut[] = [];
  for (const request of requests) {
    const offer = await listSource(installer, request, { plugins, skills: splitLists(selection.skill) });
    const isWhole = (typed: string) => offer.skills.some(({ name }) => name === typed);
    const names = (selection.skill ?? []).flatMap((typed) => (isWhole(typed) ? typed : splitLists([typed])));
    if (request.skill) names.push(request.skill);
    const { chosen, leftOut: passed } = await choose(installer, offer, names, all === true || plugins.length > 0);
    if (alias !== undefined && chosen.length * requests.length > 1)
      throw new SkillcellError("usage", "`--as` names one skill, and several were chosen.", {
        hint: "Choose one with `--skill`.",
      });
    for (const each of passed) warn(leftOutInWords(each));
    leftOut.push(...passed);
    for (const [skill, taken] of await candidatesOf(installer, chosen)) {
      const name = alias?.normalize("NFC") ?? installName(installer, skill, chosen, [...candidates.keys()]);
      if (alias === undefined && name !== skill.name)
        warn(`\`${skill.path}\` is installed as \`${name}\`, because another skill is named \`${skill.name}\` too.`);
      const candidate = renamed(taken, name);
      const before = candidates.get(name)?.entry ?? installer.state.entry(name);
      checkNotInPlace(installer, candidate);
      if (before) checkSameSource(candidate, before);
      const dependencies = before?.digest === candidate.entry.digest ? before.dependencies : undefined;
      const entry = { ...candidate.entry, dependencies, agents: [...new Set([...(before?.agents ?? []), ...agents])] };
      candidates.set(name, { ...candidate, entry });
    }
  }
  return { ...(await install(installer, [...candidates.values()])), leftOut: leftOut.length > 0 ? leftOut : undefined };
}
