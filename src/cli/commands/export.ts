import { SkillcellError } from "../../contract/errors.js";
import { choiceOf } from "../../history/read-filter.js";
import { toolDefinitions } from "../../inspect/tool-definitions.js";
import { chooseTools } from "../../transports/adapters/choose.js";
import { TOOL_FORMATS } from "../../transports/adapters/formats.js";
import type { Command, Invocation, Report } from "../command.js";
import { printJson } from "../terminal.js";

type Flags = { format?: string; agent?: string | true; g?: boolean };

async function exportTools({ host, args, flags }: Invocation<Flags>): Promise<Report> {
  const format = choiceOf(
    "--format",
    flags.format ?? "openai",
    Object.keys(TOOL_FORMATS) as (keyof typeof TOOL_FORMATS)[],
  );
  const tools = await chooseTools(
    { tools: () => toolDefinitions(host) },
    args.length > 0 ? args.map((name) => name.normalize("NFC")) : undefined,
  );
  const data = tools.map((tool) => TOOL_FORMATS[format](tool));
  return { data, remarks: () => printJson(data) };
}

export const exportCommand: Command<Flags> = {
  name: "export",
  args: "[skills...]",
  summary: "Print skills as a model provider's tool definitions. By default, every approved one.",
  flags: [
    { usage: "--format <format>", help: "`openai` (the default), `openai-responses` or `anthropic`." },
    {
      usage: "--agent [agent]",
      help: "Instead, write a `SKILL.md` that calls each skill through Skillcell, in this agent's folder or in `.agents/skills`.",
    },
    { usage: "-g", help: "With `--agent`: write to the agent's folder in your home." },
  ],
  async run(invocation) {
    const { agent, format, g } = invocation.flags;
    if (agent ? format !== undefined : g)
      throw new SkillcellError("usage", "`-g` goes with `--agent`, and `--format` with neither.");
    if (!agent) return exportTools(invocation);
    return (await import("../install/export-agent.js")).exportForAgent(invocation, agent);
  },
};
