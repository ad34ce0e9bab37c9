import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import type { LanguageModelV3 } from "@ai-sdk/provider";
import type { ModelConfig } from "../../policy/model-shape.js";
import type { Connection } from "./wire.js";

/** OpenAI's newer models refuse `max_tokens`, and other servers may know nothing else. */
function forOpenAi({ max_tokens, ...body }: Record<string, unknown>): Record<string, unknown> {
  return { ...body, max_completion_tokens: max_tokens };
}

export function modelOf({ provider, model }: ModelConfig, connection: Connection): LanguageModelV3 {
  return createOpenAICompatible({
    ...connection,
    name: "server",
    supportsStructuredOutputs: true,
    transformRequestBody: provider === "openai" ? forOpenAi : undefined,
  }).chatModel(model);
}
