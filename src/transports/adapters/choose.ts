import type { Runtime } from "../../api/runtime.js";
import { mayUse } from "../../callers/callers.js";
import { SkillcellError } from "../../contract/errors.js";
import type { ToolDefinition } from "../../inspect/tool-definitions.js";
import type { RunOptions } from "../../runtime/index.js";

export interface SkillToolOptions extends Omit<RunOptions, "signal"> {
  /** Names, in which `*` stands for any text. By default, every approved skill. */
  skills?: string[];
}

/** A skill that is asked for by name is given even if it needs approval, so that its call can say so. */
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

export function inputFor({ inputField }: ToolDefinition, args: unknown): unknown {
  return inputField && args instanceof Object && inputField in args ? args[inputField as keyof object] : args;
}
