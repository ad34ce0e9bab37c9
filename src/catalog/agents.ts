import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { SkillcellError } from "../contract/errors.js";
import { didYouMean, listOf } from "../contract/nearest.js";

const SHARED = ".agents/skills";

/** Where each agent looks for skills: in a project, and under the user's home. */
const AGENTS = new Map<string, [workspace: string, user: string]>([
  ["amp", [SHARED, ".config/agents/skills"]],
  ["claude-code", [".claude/skills", ".claude/skills"]],
  ["cline", [SHARED, SHARED]],
  ["codex", [SHARED, SHARED]],
  ["continue", [".continue/skills", ".continue/skills"]],
  ["cursor", [SHARED, ".cursor/skills"]],
  ["gemini-cli", [SHARED, ".gemini/skills"]],
  ["github-copilot", [SHARED, ".copilot/skills"]],
  ["goose", [".goose/skills", ".config/goose/skills"]],
  ["junie", [".junie/skills", ".junie/skills"]],
  ["kiro-cli", [".kiro/skills", ".kiro/skills"]],
  ["opencode", [SHARED, ".config/opencode/skills"]],
  ["qwen-code", [".qwen/skills", ".qwen/skills"]],
  ["roo", [".roo/skills", ".roo/skills"]],
  ["windsurf", [".windsurf/skills", ".codeium/windsurf/skills"]],
]);
const SHORT = new Map([
  ["claude", "claude-code"],
  ["gemini", "gemini-cli"],
  ["copilot", "github-copilot"],
]);

export const AGENT_NAMES: string[] = [...AGENTS.keys()];

export function isAgent(typed: string): boolean {
  return AGENTS.has(typed) || SHORT.has(typed);
}

export function agentNamed(typed: string): string {
  const name = SHORT.get(typed) ?? typed;
  if (AGENTS.has(name)) return name;
  throw new SkillcellError("usage", `\`${typed}\` is not an agent that Skillcell knows.`, {
    hint: didYouMean(typed, AGENT_NAMES) ?? `The agents are ${listOf(AGENT_NAMES)}.`,
  });
}

/** An agent's skills folder in a workspace, or its user-level folder if `workspace` is undefined. */
export function agentFolder(agent: string, workspace: string | undefined): string {
  const [inProject, inHome] = AGENTS.get(agentNamed(agent)) as [string, string];
  if (workspace !== undefined) return join(workspace, inProject);
  const { CLAUDE_CONFIG_DIR, XDG_CONFIG_HOME } = process.env;
  if (CLAUDE_CONFIG_DIR && inHome.startsWith(".claude/")) return resolve(CLAUDE_CONFIG_DIR, "skills");
  return XDG_CONFIG_HOME && inHome.startsWith(".config/")
    ? join(XDG_CONFIG_HOME, inHome.slice(8))
    : join(homedir(), inHome);
}
