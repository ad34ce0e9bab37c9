import { createAnthropic } from "@ai-sdk/anthropic";
import type { ModelConfig } from "../../policy/model-shape.js";
import type { Connection, Generate } from "./wire.js";

export function modelOf({ model }: ModelConfig, connection: Connection): Generate {
  const messages = createAnthropic(connection)(model);
  return (request) => messages.doGenerate(request);
}
