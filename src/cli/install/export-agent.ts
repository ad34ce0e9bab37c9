import { relative } from "node:path";
import { exportAgentSkills } from "../../authoring/export-agent.js";
import { isAgent } from "../../catalog/agents.js";
import { SkillcellError } from "../../contract/errors.js";
import { type Invocation, type Report, typedReference } from "../command.js";

/** Without an agent's name, the files go to `.agents/skills`, which most agents read. */
export async function exportForAgent(invocation: Invocation<{ g?: boolean }>, agent: string | true): Promise<Report> {
  const { host, flags } = invocation;
  const isSkill = agent !== true && invocation.args.length === 0 && !isAgent(agent);
  const args = isSkill ? [agent] : invocation.args;
  if (args.length === 0)
    throw new SkillcellError("usage", "Name the skills to export.", {
      hint: "For example: `skillcell export count-todos --agent claude-code`.",
    });
  const references = args.map((typed) => typedReference(typed, host));
  const exported = await exportAgentSkills(
    host,
    references,
    agent === true || isSkill ? "codex" : agent,
    flags.g === true,
  );
  const text = exported.map(({ path }) => `Wrote ${relative(process.cwd(), path)}`).join("\n");
  return { data: { ok: true, exported }, text };
}
