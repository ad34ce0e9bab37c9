import { join, relative } from "node:path";
import { agentFolder } from "../catalog/agents.js";
import { SkillcellError } from "../contract/errors.js";
import { isPathReference } from "../contract/reference.js";
import { writeShared } from "../disk/files.js";
import { toPosix } from "../disk/paths.js";
import { checkWithinWorkspace } from "../install/links.js";
import { readIfPresent } from "../packages/locks/records.js";
import { type Host, resolveSkill } from "../runtime/index.js";
import { agentSkillName, agentSkillText, GENERATED_MARK } from "./agent-skill.js";

async function draft(host: Host, typed: string, folder: string): Promise<{ name: string; path: string; text: string }> {
  const { contract, path: from } = (await resolveSkill(host, typed)).skill;
  if (contract.kind === "instructions") {
    throw new SkillcellError("usage", `\`${contract.name}\` is only instructions, which an agent reads by itself.`, {
      hint: "Link it into an agent's folder with `skillcell add <source> --agent <agent>`.",
    });
  }
  const path = join(folder, agentSkillName(contract), "SKILL.md");
  if (readIfPresent(path)?.includes(GENERATED_MARK) === false)
    throw new SkillcellError("conflict", `\`${path}\` is there already, and Skillcell did not write it.`, {
      hint: "Move it aside.",
    });
  const reference = isPathReference(typed) ? `./${toPosix(relative(host.workspace, from))}` : contract.name;
  return { name: contract.name, path, text: agentSkillText(contract, reference) };
}

/**
 * Writes a `SKILL.md` into an agent's folder for each skill, which tells the agent to call the skill through Skillcell. Every
 * skill is checked before any file is written. `isGlobal` chooses the agent's folder in the home directory over the workspace's.
 */
export async function exportAgentSkills(
  host: Host,
  references: string[],
  agent: string,
  isGlobal: boolean,
): Promise<{ name: string; path: string }[]> {
  const folder = agentFolder(agent, isGlobal ? undefined : host.workspace);
  const drafts = await Promise.all(references.map((reference) => draft(host, reference, folder)));
  for (const { path } of isGlobal ? [] : drafts) checkWithinWorkspace(host.workspace, path);
  for (const { path, text } of drafts) writeShared(path, text);
  return drafts.map(({ name, path }) => ({ name, path }));
}
