import { summarize, winningSkills } from "../../catalog/listing.js";
import { SkillcellError } from "../../contract/errors.js";
import { countOf } from "../../history/read-filter.js";
import type { Command, Invocation, Report } from "../command.js";
import { fitToTerminal, say, table } from "../terminal.js";

type Flags = { limit?: string; registry?: string | true };

async function searchHere({ setup: { catalog }, args, flags }: Invocation<Flags>): Promise<Report> {
  const query = args.join(" ").trim();
  if (query === "")
    throw new SkillcellError("usage", "`search` needs words to look for.", {
      hint: "`skillcell list` shows every skill here.",
    });
  const { SearchIndex, searchableOf } = await import("../../catalog/search.js");
  const items = winningSkills(catalog, await catalog.scan()).map((skill) => ({
    ...searchableOf(skill.contract),
    skill,
  }));
  const skills = new SearchIndex(items)
    .search(query)
    .slice(0, countOf("--limit", flags.limit ?? "20", 1e6))
    .map(({ item: { skill }, score }) => ({ ...summarize(catalog, skill, skill.contract), score }));
  if (skills.length === 0) return { data: { skills }, remarks: () => say("No skill here matches.") };
  const rows = skills.map(({ name, version, scope, description }) => [name, version, scope, description]);
  return { data: { skills }, text: fitToTerminal(table([["NAME", "VERSION", "SCOPE", "DESCRIPTION"], ...rows])) };
}

export const search: Command<Flags> = {
  name: "search",
  args: "[words...]",
  summary: "Find skills by name, description and triggers, in English or Chinese.",
  flags: [
    { usage: "--limit <count>", help: "How many of the skills here. By default 20." },
    { usage: "--registry [url]", help: "Search an npm registry instead: this one, or the one in your npm settings." },
  ],
  async run(invocation) {
    const { registry } = invocation.flags;
    if (!registry) return searchHere(invocation);
    return (await import("../install/search-registry.js")).searchInRegistry(invocation, registry);
  },
};
