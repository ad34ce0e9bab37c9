import { listSkills } from "../../catalog/listing.js";
import type { Command } from "../command.js";
import { fitToTerminal, say, sayProblem, table } from "../terminal.js";

const SHOWN_WARNINGS = 5;

export const list: Command<object> = {
  name: "list",
  summary: "List the skills that can be run here. No skill's code runs.",
  flags: [],
  async run({ setup }) {
    const listing = await listSkills(setup.catalog);
    const rows = [
      ...listing.skills.map(({ name, version, kind, scope, description }) => [name, version, kind, scope, description]),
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
