import { homedir } from "node:os";
import { join } from "node:path";
import { AGENT_LIMIT_SECONDS, hookLine } from "../launchers.js";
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
  hookLine: (places) => hookLine(places, "github-copilot"),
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
    const denied = argumentsFor(/^shell$/, splitRules(agentFlag(/^--deny-tool$/)));
    return {
      commands: denied.map(({ text, argument }) => wildcardRule(text, `${argument.replace(/:\*$/, "")} *`, "deny")),
    };
  },
  answer(verdict, request) {
    if (verdict.kind === "pass") return undefined;
    if (verdict.kind === "reroute") return { modifiedArgs: { ...argumentsIn(request), command: verdict.command } };
    return { permissionDecision: "deny", permissionDecisionReason: verdict.reason };
  },
  sample: ({ command, cwd }) => ({ toolName: "bash", toolArgs: { command }, cwd }),
  async obstacle() {
    for (const file of ["settings.json", "config.json"].map((name) => join(folder(), name)))
      if (valueAt(await readSettings(file), "disableAllHooks") === true)
        return { reason: `\`disableAllHooks\` is set in ${file}`, fix: "Remove that setting." };
    return undefined;
  },
};
