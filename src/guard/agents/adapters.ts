import type { Adapter } from "./adapter.js";
import { claudeCode } from "./claude-code.js";
import { codex } from "./codex.js";
import { cursor } from "./cursor.js";
import { geminiCli } from "./gemini-cli.js";
import { githubCopilot } from "./github-copilot.js";
import { opencode } from "./opencode.js";

/** The agents that have a hook for shell commands. */
export const ADAPTERS: Adapter[] = [claudeCode, codex, geminiCli, opencode, githubCopilot, cursor];

export function adapterFor(agent: string): Adapter | undefined {
  return ADAPTERS.find(({ name }) => name === agent);
}
