import { createOpenAI } from "@ai-sdk/openai";
import { APICallError } from "@ai-sdk/provider";
import type { ModelConfig } from "../../policy/model-shape.js";
import type { Connection, Generate } from "./wire.js";

const NO_SUCH_ENDPOINT = [404, 405, 501];
const BAD_REQUEST = [400, 422];
/** The Responses API refuses a lower bound on the answer. */
const MIN_OUTPUT_TOKENS = 16;

const statusOf = (error: unknown): number => (APICallError.isInstance(error) && error.statusCode) || 0;

/**
 * Uses the Responses API, since OpenAI's newest models call tools only there. Many gateways and a few models have only Chat
 * Completions. So until one of the two has answered, a refused request is sent there too.
 */
export function modelOf(config: ModelConfig, connection: Connection): Generate {
  const model = createOpenAI(connection).responses(config.model);
  // The strict mode refuses a tool that has an optional field, and the Responses API turns it on by default.
  const responses: Generate = ({ tools, maxOutputTokens = MIN_OUTPUT_TOKENS, ...request }) =>
    model.doGenerate({
      ...request,
      maxOutputTokens: Math.max(MIN_OUTPUT_TOKENS, maxOutputTokens),
      tools: tools?.map((tool) => ({ ...tool, strict: false })),
    });
  let chosen: Generate | undefined;

  async function choose(generate: Generate, request: Parameters<Generate>[0]) {
    const result = await generate(request);
    chosen ??= generate;
    return result;
  }

  return async (request) => {
    if (chosen) return chosen(request);
    try {
      return await choose(responses, request);
    } catch (first) {
      const isMissing = NO_SUCH_ENDPOINT.includes(statusOf(first));
      if (!isMissing && !BAD_REQUEST.includes(statusOf(first))) throw first;
      const chat = (await import("./chat-completions.js")).modelOf(config, connection);
      return choose(chat, request).catch((second: unknown) => Promise.reject(isMissing ? second : first));
    }
  };
}
