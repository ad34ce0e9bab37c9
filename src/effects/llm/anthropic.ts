import { createAnthropic } from "@ai-sdk/anthropic";
import type { LanguageModelV3 } from "@ai-sdk/provider";
import type { ModelConfig } from "../../policy/model-shape.js";
import type { Connection } from "./wire.js";

export function modelOf({ model }: ModelConfig, connection: Connection): LanguageModelV3 {
  return createAnthropic(connection)(model);
}
