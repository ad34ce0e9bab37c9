import { SkillcellError, toFailure } from "../../contract/errors.js";
import { listOf } from "../../contract/nearest.js";
import type { Adapter } from "../../guard/agents/adapter.js";
import type { Command, Invocation, Report } from "../command.js";
import { table } from "../terminal.js";

interface Flags {
  agent?: string[];
  g?: boolean;
  yes?: boolean;
  remove?: boolean;
}

/** The agents that `--agent` names, or `undefined` without that flag. */
async function namedAgents({ agent }: Flags): Promise<Adapter[] | undefined> {
  const { ADAPTERS, adapterFor } = await import("../../guard/agents/adapters.js");
  const { agentNamed } = await import("../../catalog/agents.js");
  const adapters = agent
    ?.flatMap((list) => list.split(/\s*,\s*/))
    .flatMap((typed) => {
      const found = typed === "*" ? ADAPTERS : adapterFor(agentNamed(typed));
      if (found) return found;
      throw new SkillcellError(
        "usage",
        `The guard has no hook for \`${typed}\`, so the scripts that it runs are not confined.`,
        {
          hint: `The guard works with ${listOf(ADAPTERS.map(({ name }) => name))}.`,
        },
      );
    });
  return adapters && [...new Set(adapters)];
}

async function status({ host, flags }: Invocation<Flags>): Promise<Report> {
  if (flags.remove) throw new SkillcellError("usage", "`guard status` does not go with `--remove`.");
  const { guardStatus } = await import("../../guard/status.js");
  const agents = await guardStatus(host.home, host.workspace, await namedAgents(flags));
  const rows = agents.flatMap(({ agent, guarded, reason, fix }) => [
    [agent, guarded ? "guarded" : "not guarded", reason],
    ...(fix ? [["", "", `fix: ${fix}`]] : []),
  ]);
  const broken = agents.find(({ state }) => state === "broken");
  const failure =
    broken && toFailure(new SkillcellError("unavailable", `The guard does not work for ${broken.agent}.`));
  return { data: { ok: !broken, agents }, text: table(rows), failure };
}

async function change({ host, flags, canAsk, signal }: Invocation<Flags>): Promise<Report> {
  const { ADAPTERS } = await import("../../guard/agents/adapters.js");
  const { EVERYWHERE } = await import("../../guard/places.js");
  const { applyGuard, changesInWords, outcomeInWords, outcomeOf, planGuard, presentAgents } = await import(
    "../../guard/setup.js"
  );
  const servers = flags.remove
    ? (await import("../install/restore-servers.js")).serversToRestore(host, flags.agent)
    : undefined;
  const agents =
    (await namedAgents({ agent: servers ? servers.otherAgents : flags.agent })) ??
    (flags.remove ? ADAPTERS : presentAgents());
  if (agents.length === 0 && !servers)
    throw new SkillcellError("not_found", "No agent that has a hook keeps settings in your home directory.", {
      hint: `Name one with \`--agent\`: ${listOf(ADAPTERS.map(({ name }) => name))}.`,
    });
  const request = { home: host.home, agents, where: flags.g ? EVERYWHERE : host.workspace, isRemoval: flags.remove };
  const planned = planGuard(request);
  const points = [...changesInWords(planned), ...(servers?.points ?? [])];
  if (points.length > 0 && !flags.yes) {
    const heading = flags.remove
      ? `Without the guard, skills' scripts${servers?.points.length ? " and these MCP servers" : ""} run with all of the agent's rights. To remove it:`
      : "To confine the scripts of skills:";
    const question = flags.remove ? "Remove the guard?" : "Set the guard up?";
    if (!canAsk || !(await (await import("../questions.js")).askYesOrNo(heading, points, question, signal))) {
      throw new SkillcellError("approval_required", [heading, ...points].join("\n  "), {
        hint: "Nothing was changed. Add `--yes` to agree.",
        details: { files: [...planned.map(({ file }) => file), ...(servers?.files ?? [])] },
      });
    }
  }
  const outcome = outcomeOf(request, await applyGuard(request));
  const { restored = [], lines = [] } = servers?.restore() ?? {};
  const text = [...(outcome.agents.length === 0 && restored.length > 0 ? [] : outcomeInWords(outcome)), ...lines];
  return { data: { ok: true, ...outcome, ...(restored.length > 0 && { restored }) }, text: text.join("\n") };
}

export const guard: Command<Flags> = {
  name: "guard",
  args: "[status]",
  summary: "Make your agents run the scripts of their skills in a jail. `guard status` tests that for each agent.",
  flags: [
    { usage: "-a, --agent <agent>", help: "Only this agent. By default, each that you have.", repeats: true },
    { usage: "-g", help: "In every project, and not only in this workspace." },
    { usage: "--remove", help: "Take the guard away, and put back the MCP entries that `adopt` rewrote." },
    { usage: "-y, --yes", help: "Change the files that are shown, and ask nothing." },
  ],
  toleratesBadConfig: true,
  run(invocation) {
    const [word] = invocation.args;
    if (word === undefined) return change(invocation);
    if (word === "status") return status(invocation);
    throw new SkillcellError("usage", `\`guard\` has no command \`${word}\`.`, {
      hint: "Write `skillcell guard`, `skillcell guard status` or `skillcell guard --remove`.",
    });
  },
};
