import type { ToolDefinition } from "../../inspect/tool-definitions.js";

/** A tool as each provider's API takes it. */
export const TOOL_FORMATS = {
  openai: ({ name, description, inputSchema: parameters }: ToolDefinition) => ({
    type: "function",
    function: { name, description, parameters },
  }),
  // The Responses API holds a tool to its strict subset of JSON Schema unless it is told not to.
  "openai-responses": ({ name, description, inputSchema: parameters }: ToolDefinition) => ({
    type: "function",
    name,
    description,
    parameters,
    strict: false,
  }),
  anthropic: ({ name, description, inputSchema }: ToolDefinition) => ({ name, description, input_schema: inputSchema }),
};
