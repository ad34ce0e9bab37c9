import { ToolMessage } from "@langchain/core/messages";
import { DynamicStructuredTool, type StructuredToolInterface, type ToolRunnableConfig } from "@langchain/core/tools";
import type { Runtime } from "../../api/runtime.js";
import { SkillcellError } from "../../contract/errors.js";
import { failureText } from "../../inspect/failure-text.js";
import type { ToolDefinition } from "../../inspect/tool-definitions.js";
import { chooseTools, inputFor, type SkillToolOptions } from "./choose.js";

export type { SkillToolOptions };

function toTool(runtime: Runtime, tool: ToolDefinition, options: SkillToolOptions): StructuredToolInterface {
  const { name, description, inputSchema } = tool;
  async function func(
    args: unknown,
    _manager: unknown,
    { signal, toolCall }: ToolRunnableConfig = {},
  ): Promise<string | ToolMessage> {
    const result = await runtime.run(tool.skill, inputFor(tool, args), { ...options, signal });
    const content = !result.ok
      ? failureText(result.error)
      : typeof result.output === "string"
        ? result.output
        : JSON.stringify(result.output);
    if (toolCall?.id)
      return new ToolMessage({
        name,
        content,
        artifact: result,
        tool_call_id: toolCall.id,
        status: result.ok ? "success" : "error",
      });
    if (result.ok) return content;
    throw new SkillcellError(result.error.code, content, result.error);
  }
  // LangChain would check the arguments first, and its error names neither a code nor a field. So the model is shown
  // the schema by one tool, and the call is made by another that has none.
  const unchecked = new DynamicStructuredTool({ name, description, schema: {}, func });
  const shown = new DynamicStructuredTool({ name, description, schema: inputSchema, func });
  return Object.assign(shown, { call: unchecked.call.bind(unchecked) });
}

/**
 * Returns skills as LangChain tools. An agent sees a failed call as a tool message with the status `error`, whose
 * `artifact` is the result.
 *
 * @example
 * import { createRuntime } from "skillcell";
 * import { skillTools } from "skillcell/langchain";
 *
 * const tools = await skillTools(await createRuntime(), { skills: ["count-todos"] });
 * const reply = await model.bindTools(tools).invoke("How many TODOs are in src?");
 */
export async function skillTools(
  runtime: Runtime,
  { skills, ...options }: SkillToolOptions = {},
): Promise<StructuredToolInterface[]> {
  return (await chooseTools(runtime, skills)).map((tool) => toTool(runtime, tool, options));
}
