import type { RunInfo } from "../contract/result.js";
import { shellWord } from "../contract/shell-word.js";

/** One line for each thing that a run was refused, with the command that would allow it. */
export function refusalLines(run: RunInfo): string[] {
  return (run.refused ?? []).map(({ skill, permission, attempt }) => {
    const name = shellWord(skill.replace(/:.*/, ""));
    const who = skill === run.skill ? "" : ` in \`${skill}\``;
    return `Blocked${who}: ${attempt}. To allow it: skillcell approve ${name} --allow ${shellWord(permission)}`;
  });
}
