import type { Runtime } from "../../api/runtime.js";
import { mayUse } from "../../callers/callers.js";
import { SkillcellError } from "../../contract/errors.js";
import type { ToolDefinition } from "../../inspect/tool-definitions.js";
import type { RunOptions } from "../../runtime/index.js";

/**
 * Which skills become tools. The other options apply to every call that those tools make.
 *
 * @example
 * const tools = await skillTools(runtime, { skills: ["count-todos", "git-*"], deny: ["network"] });
 */
export interface SkillToolOptions extends Omit<RunOptions, "files" | "signal"> {
  /** Skill names, in which `*` matches any text. By default, every approved skill. */
  skills?: string[];
}

/**
 * A skill that `skills` names is included even if it needs approval, so that calling it reports the missing approval.
 */
export async function chooseTools(
  runtime: Pick<Runtime, "tools">,
  skills: string[] | undefined,
): Promise<ToolDefinition[]> {
  const tools = await runtime.tools();
  const unmatched = skills?.find((pattern) => !tools.some(({ skill }) => mayUse({ skills: [pattern] }, skill)));
  if (unmatched !== undefined)
    throw new SkillcellError("not_found", `There is no skill named \`${unmatched}\`.`, {
      hint: "`skillcell list` shows what is here.",
    });
  return tools.filter(({ skill, approved }) => (skills ? mayUse({ skills }, skill) : approved));
}

/** A tool's arguments are always an object. Where the skill's input is not, this unwraps it from `inputField`. */
export function inputFor({ inputField }: ToolDefinition, args: unknown): unknown {
  return inputField && args instanceof Object && inputField in args ? args[inputField as keyof object] : args;
}
