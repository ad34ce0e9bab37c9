import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { AGENT_LIMIT_SECONDS, hookLine } from "../launchers.js";
import { readSettings, textAt, textsAt, valueAt } from "../reading.js";
import type { Adapter, CommandRule } from "./adapter.js";
import { argumentsFor, filesIn, wildcardRule } from "./rules.js";

const TOOL = "run_shell_command";
const DECISIONS: Record<string, CommandRule["decision"]> = { allow: "allow", ask_user: "ask", deny: "deny" };

const folder = () => join(process.env.GEMINI_CLI_HOME || homedir(), ".gemini");
/** The strongest first. */
const foldersFor = (project: string) => ["/etc/gemini-cli", folder(), join(project, ".gemini")];

/** A rule of the policy engine that names some commands. One that names none holds for the rerouted line by itself. */
function policyRules(rule: unknown): CommandRule[] {
  const decision = DECISIONS[textAt(rule, "decision") ?? ""];
  const tools = textsAt(rule, "toolName");
  if (!decision || (tools.length > 0 && !tools.includes(TOOL) && !tools.includes("*"))) return [];
  // The hook is not told the mode, so an allowance that holds only in some modes cannot lift a denial.
  if (decision === "allow" && textsAt(rule, "modes").length > 0) return [];
  const sources = [
    ...textsAt(rule, "commandRegex").map((each) => `"command":"${each}`),
    ...textsAt(rule, "argsPattern"),
  ];
  return [
    ...textsAt(rule, "commandPrefix").map((prefix) => wildcardRule(prefix, `${prefix} *`, decision)),
    ...sources.map((text) => ({
      ...{ text, decision },
      matches: (command: string) => new RegExp(text).test(JSON.stringify({ command })),
    })),
  ];
}

async function rulesIn(place: string): Promise<CommandRule[]> {
  const settings = await readSettings(join(place, "settings.json"));
  const excluded = [...textsAt(settings, "tools", "exclude"), ...textsAt(settings, "excludeTools")];
  const policies = await Promise.all(filesIn([join(place, "policies")], ".toml").map(readSettings));
  const priority = (rule: unknown) => Number(valueAt(rule, "priority") ?? 0);
  return [
    ...argumentsFor(/^(?:run_shell_command|ShellTool)$/, excluded).map(({ text, argument }) =>
      wildcardRule(text, `${argument} *`, "deny"),
    ),
    ...policies
      .flatMap((policy) => valueAt(policy, "rule") ?? [])
      .sort((a, b) => priority(b) - priority(a))
      .flatMap(policyRules),
  ];
}

/** https://geminicli.com/docs/hooks/reference */
export const geminiCli: Adapter = {
  name: "gemini-cli",
  title: "Gemini CLI",
  folder,
  hookLine: (places) => hookLine(places, "gemini-cli"),
  edits(places) {
    const command = this.hookLine(places);
    const hook = { name: "skillcell", type: "command", command, timeout: AGENT_LIMIT_SECONDS * 1000 };
    return [
      { file: join(folder(), "settings.json"), list: ["hooks", "BeforeTool"], item: { matcher: TOOL, hooks: [hook] } },
    ];
  },
  read(request) {
    const command = textAt(request, "tool_input", "command");
    const cwd = resolve(textAt(request, "cwd") ?? ".", textAt(request, "tool_input", "dir_path") ?? ".");
    return command === undefined ? undefined : { command, cwd };
  },
  session: (request) => ({ project: textAt(request, "cwd") ?? process.cwd() }),
  rules: async ({ project }) => ({ commands: (await Promise.all(foldersFor(project).map(rulesIn))).flat() }),
  answer(verdict, request) {
    if (verdict.kind === "pass") return undefined;
    if (verdict.kind !== "reroute") return { decision: "deny", reason: verdict.reason };
    const input = { ...(valueAt(request, "tool_input") as object), command: verdict.command };
    return { hookSpecificOutput: { hookEventName: "BeforeTool", tool_input: input } };
  },
  sample: ({ command, cwd }) => ({ hook_event_name: "BeforeTool", tool_name: TOOL, tool_input: { command }, cwd }),
  async obstacle(workspace) {
    for (const file of foldersFor(workspace).map((place) => join(place, "settings.json"))) {
      const config = valueAt(await readSettings(file), "hooksConfig");
      if (valueAt(config, "enabled") === false || textsAt(config, "disabled").includes("skillcell"))
        return { reason: `\`hooksConfig\` in ${file} turns the hook off`, fix: "Remove that setting." };
    }
    return undefined;
  },
};
