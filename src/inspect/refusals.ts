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

/** What a model must know of a run beside its result: that a program lost its state, and what was refused. */
export function remarksOn(run: RunInfo): string | undefined {
  if (!run.refused && !run.restarted) return undefined;
  const refusals = run.refused ? ["Only the user can lift these, so tell them:", ...refusalLines(run)] : [];
  return [...(run.restarted ? [run.restarted] : []), ...refusals].join("\n");
}
