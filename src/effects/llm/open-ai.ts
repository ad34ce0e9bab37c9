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
 * Completions. So a request that one of the two refuses goes to the other, and the one that answered goes first next time.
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
  let loaded: Generate | undefined;
  const chat: Generate = async (request) => {
    loaded ??= (await import("./chat-completions.js")).modelOf(config, connection);
    return loaded(request);
  };
  let order = [responses, chat] as const;

  return async (request) => {
    const [first, second] = order;
    try {
      return await first(request);
    } catch (refusal) {
      const isMissing = NO_SUCH_ENDPOINT.includes(statusOf(refusal));
      if (!isMissing && !BAD_REQUEST.includes(statusOf(refusal))) throw refusal;
      try {
        const result = await second(request);
        order = [second, first];
        return result;
      } catch (error) {
        // The first error is the one to report, unless that API is missing or the Responses API is only busy.
        const isBusy = APICallError.isInstance(error) && error.isRetryable;
        throw (first === responses ? isMissing : isBusy) ? error : refusal;
      }
    }
  };
}
