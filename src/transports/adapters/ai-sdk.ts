import { dynamicTool, jsonSchema, type ToolSet } from "ai";
import type { Runtime } from "../../api/runtime.js";
import { SkillcellError } from "../../contract/errors.js";
import { failureText } from "../../inspect/failure-text.js";
import { chooseTools, inputFor, type SkillToolOptions } from "./choose.js";

export type { SkillToolOptions };

/**
 * Returns skills as tools for the AI SDK. A failed call throws an error with its `code`, and the SDK shows the message
 * to the model.
 *
 * @example
 * import { generateText } from "ai";
 * import { createRuntime } from "skillcell";
 * import { skillTools } from "skillcell/ai-sdk";
 *
 * const tools = await skillTools(await createRuntime(), { skills: ["count-todos"] });
 * const { toolResults } = await generateText({ model, tools, prompt: "How many TODOs are in src?" });
 */
export async function skillTools(runtime: Runtime, { skills, ...options }: SkillToolOptions = {}): Promise<ToolSet> {
  const entries = (await chooseTools(runtime, skills)).map((tool) => [
    tool.name,
    dynamicTool({
      description: tool.description,
      inputSchema: jsonSchema(tool.inputSchema),
      async execute(args, { abortSignal: signal }) {
        const result = await runtime.run(tool.skill, inputFor(tool, args), { ...options, signal });
        if (result.ok) return result.output;
        throw new SkillcellError(result.error.code, failureText(result.error), result.error);
      },
    }),
  ]);
  return Object.fromEntries(entries);
}
