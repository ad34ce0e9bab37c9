import { filterSkills, type SkillFilter } from "../../catalog/browse.js";
import { describeWithScripts, listSkills, type SkillSummary, winningSkills } from "../../catalog/listing.js";
import { readSkillFilter } from "../../inspect/skill-filter.js";
import type { Command, Invocation } from "../command.js";
import { NATS_FLAG, type NatsFlags, useWorkers } from "../nats.js";
import { fitToTerminal, say, sayProblem, table } from "../terminal.js";

const SHOWN_WARNINGS = 5;

/** First the skills that apply to this project, and last those that apply only to others. */
async function byRelevance(
  { host, setup: { catalog } }: Invocation<object>,
  skills: SkillSummary[],
): Promise<SkillSummary[]> {
  const found = (await import("../../catalog/relevance.js")).relevanceTo(host.workspace);
  const applies = new Map(
    winningSkills(catalog, await catalog.scan()).map(({ contract }) => [contract.name, contract.applies]),
  );
  const rank = ({ name, relevant }: { name: string; relevant: string[] }) =>
    relevant.length || (applies.get(name) ? -1 : 0);
  return skills
    .map((skill) => ({ ...skill, relevant: found(applies.get(skill.name)) }))
    .sort((a, b) => rank(b) - rank(a));
}

export const list: Command<SkillFilter & NatsFlags & { relevant?: boolean; outdated?: boolean }> = {
  name: "list",
  summary: "List the skills that can be run here. No skill's code runs.",
  flags: [
    { usage: "--relevant", help: "Put first the skills whose `applies` this project matches." },
    { usage: "--outdated", help: "List the installed skills whose source has a newer version." },
    { usage: "--kind <kind>", help: "Only skills of this kind, such as `js` or `workflow`." },
    { usage: "--scope <scope>", help: "Only those of `workspace`, `user`, `system` or `bundled`." },
    { usage: "--permission <kind>", help: "Only those that ask for this, such as `network`, or for `none`." },
    NATS_FLAG,
  ],
  async run(invocation) {
    if (invocation.flags.outdated) return (await import("../install/outdated.js")).listOutdated(invocation);
    await useWorkers(invocation, true);
    const listing = await listSkills(invocation.setup.catalog);
    const wanted = readSkillFilter(invocation.flags);
    [listing.skills, listing.hidden] = [filterSkills(listing.skills, wanted), filterSkills(listing.hidden, wanted)];
    if (invocation.flags.relevant) listing.skills = await byRelevance(invocation, listing.skills);
    const rows = [
      ...listing.skills.map(({ name, version, kind, scope, scripts, description }) => [
        name,
        version,
        kind,
        scope,
        describeWithScripts({ description, scripts }),
      ]),
      ...listing.hidden.map(({ name, version, kind, scope, hiddenBy }) => [
        name,
        version,
        kind,
        scope,
        `(hidden by ${hiddenBy})`,
      ]),
    ];
    const remarks = () => {
      for (const problem of listing.problems) sayProblem("error", problem);
      for (const warning of listing.warnings.slice(0, SHOWN_WARNINGS)) sayProblem("warning", warning);
      const more = listing.warnings.length - SHOWN_WARNINGS;
      if (more > 0) say(`There are ${more} more. \`skillcell list --json\` shows them all.`, "warning");
    };
    return {
      data: listing,
      text: fitToTerminal(table([["NAME", "VERSION", "KIND", "SCOPE", "DESCRIPTION"], ...rows])),
      remarks,
    };
  },
};
