import { dynamicTool, jsonSchema, type ToolSet } from "ai";
import type { Runtime } from "../../api/runtime.js";
import { SkillcellError } from "../../contract/errors.js";
import { failureText } from "../../inspect/failure-text.js";
import { chooseTools, inputFor, type SkillToolOptions } from "./choose.js";

export type { SkillToolOptions };

/** Skills as the AI SDK's tools. A failure is thrown with its `code`, and the SDK gives its message to the model. */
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
