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
  const { agentNamed } = await import("../../install/agents.js");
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
  const agents = (await namedAgents(flags)) ?? (flags.remove ? ADAPTERS : presentAgents());
  if (agents.length === 0)
    throw new SkillcellError("not_found", "No agent that has a hook keeps settings in your home directory.", {
      hint: `Name one with \`--agent\`: ${listOf(ADAPTERS.map(({ name }) => name))}.`,
    });
  const request = { home: host.home, agents, where: flags.g ? EVERYWHERE : host.workspace, isRemoval: flags.remove };
  const planned = planGuard(request);
  if (planned.length > 0 && !flags.yes) {
    const heading = flags.remove
      ? "Without the guard, skills' scripts run with all of the agent's rights. To remove it:"
      : "To confine the scripts of skills:";
    const points = changesInWords(planned);
    const question = flags.remove ? "Remove the guard?" : "Set the guard up?";
    if (!canAsk || !(await (await import("../questions.js")).askYesOrNo(heading, points, question, signal))) {
      throw new SkillcellError("approval_required", [heading, ...points].join("\n  "), {
        hint: "Nothing was changed. Add `--yes` to agree.",
        details: { files: planned.map(({ file }) => file) },
      });
    }
  }
  const outcome = outcomeOf(request, await applyGuard(request));
  return { data: { ok: true, ...outcome }, text: outcomeInWords(outcome).join("\n") };
}

export const guard: Command<Flags> = {
  name: "guard",
  args: "[status]",
  summary: "Make your agents run the scripts of their skills in a jail. `guard status` tests that for each agent.",
  flags: [
    { usage: "-a, --agent <agent>", help: "Only this agent. By default, each that you have.", repeats: true },
    { usage: "-g", help: "In every project, and not only in this workspace." },
    { usage: "--remove", help: "Take the guard away." },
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
