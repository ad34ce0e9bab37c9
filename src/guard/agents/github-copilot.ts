import { homedir } from "node:os";
import { join } from "node:path";
import { AGENT_LIMIT_SECONDS, BROKEN, hookLine } from "../launchers.js";
import { readSettings, textAt, valueAt } from "../reading.js";
import type { Adapter } from "./adapter.js";
import { agentFlag, argumentsFor, splitRules, wildcardRule } from "./rules.js";

const folder = () => process.env.COPILOT_HOME || join(homedir(), ".copilot");

/** Some versions send the arguments as JSON text. */
function argumentsIn(request: unknown): object {
  const given = valueAt(request, "toolArgs");
  return typeof given === "string" ? JSON.parse(given) : (given as object);
}

/** https://docs.github.com/en/copilot/reference/hooks-configuration */
export const githubCopilot: Adapter = {
  name: "github-copilot",
  title: "Copilot CLI",
  folder,
  prefersBareName: true,
  // Copilot CLI does not show the model what a failed hook wrote to standard error.
  hookLine: (places) =>
    hookLine(places, "github-copilot", { blocking: { permissionDecision: "deny", permissionDecisionReason: BROKEN } }),
  edits(places) {
    const hook = { type: "command", matcher: "bash", bash: this.hookLine(places), timeoutSec: AGENT_LIMIT_SECONDS };
    const text = `${JSON.stringify({ version: 1, hooks: { preToolUse: [hook] } }, null, 2)}\n`;
    return [{ file: join(folder(), "hooks", "skillcell.json"), text }];
  },
  read(request) {
    const command = textAt(request, "toolName") === "bash" ? textAt(argumentsIn(request), "command") : undefined;
    return command === undefined ? undefined : { command, cwd: textAt(request, "cwd") ?? process.cwd() };
  },
  session: (request) => ({
    project: textAt(request, "cwd") ?? process.cwd(),
    isReadOnly: agentFlag(/^--deny-tool$/).some((value) => value.split(/\s*,\s*/).includes("write")),
  }),
  async rules() {
    const commands = (["deny", "allow"] as const).flatMap((decision) =>
      argumentsFor(/^shell$/, splitRules(agentFlag(new RegExp(`^--${decision}-tool$`), decision === "allow"))).map(
        ({ text, argument }) => wildcardRule(text, `${argument.replace(/:\*$/, "")} *`, decision),
      ),
    );
    return { commands };
  },
  answer(verdict, request) {
    if (verdict.kind === "pass") return undefined;
    if (verdict.kind === "reroute") {
      const modifiedArgs = { ...argumentsIn(request), command: verdict.command };
      return { modifiedArgs, ...(verdict.isAllowed && { permissionDecision: "allow" }) };
    }
    return { permissionDecision: "deny", permissionDecisionReason: verdict.reason };
  },
  sample: ({ command, cwd }) => ({ toolName: "bash", toolArgs: { command }, cwd }),
  async obstacle(workspace) {
    const own = ["settings.json", "config.json"].map((name) => join(folder(), name));
    // Copilot also follows the settings that a project has for Claude Code.
    const projects = [".github/copilot", ".claude"].flatMap((place) =>
      ["settings.json", "settings.local.json"].map((name) => join(workspace, place, name)),
    );
    for (const file of [...own, ...projects])
      if (valueAt(await readSettings(file), "disableAllHooks") === true)
        return { reason: `\`disableAllHooks\` is set in ${file}`, fix: "Remove that setting." };
    return undefined;
  },
};
