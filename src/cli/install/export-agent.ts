import { join, relative } from "node:path";
import { agentSkillName, agentSkillText, GENERATED_MARK } from "../../authoring/agent-skill.js";
import { SkillcellError } from "../../contract/errors.js";
import { isPathReference } from "../../contract/reference.js";
import { writeShared } from "../../disk/files.js";
import { toPosix } from "../../disk/paths.js";
import { agentFolder, isAgent } from "../../install/agents.js";
import { checkWithinWorkspace } from "../../install/links.js";
import { readIfPresent } from "../../packages/locks/records.js";
import { resolveSkill } from "../../runtime/index.js";
import { type Invocation, type Report, typedReference } from "../command.js";

async function draft(
  { host }: Invocation<object>,
  typed: string,
  folder: string,
): Promise<{ name: string; path: string; text: string }> {
  const { contract, path: from } = (await resolveSkill(host, typedReference(typed, host))).skill;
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

/** Without an agent's name, it writes to the folder that most agents share. */
export async function exportForAgent(invocation: Invocation<{ g?: boolean }>, agent: string | true): Promise<Report> {
  const { host, flags } = invocation;
  const isSkill = agent !== true && invocation.args.length === 0 && !isAgent(agent);
  const args = isSkill ? [agent] : invocation.args;
  if (args.length === 0)
    throw new SkillcellError("usage", "Name the skills to export.", {
      hint: "For example: `skillcell export count-todos --agent claude-code`.",
    });
  const folder = agentFolder(agent === true || isSkill ? "codex" : agent, flags.g ? undefined : host.workspace);
  const drafts = await Promise.all(args.map((typed) => draft(invocation, typed, folder)));
  for (const { path } of flags.g ? [] : drafts) checkWithinWorkspace(host.workspace, path);
  for (const { path, text } of drafts) writeShared(path, text);
  const text = drafts.map(({ path }) => `Wrote ${relative(process.cwd(), path)}`).join("\n");
  return { data: { ok: true, exported: drafts.map(({ name, path }) => ({ name, path })) }, text };
}
