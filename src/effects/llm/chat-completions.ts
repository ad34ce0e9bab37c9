import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { APICallError } from "@ai-sdk/provider";
import type { ModelConfig } from "../../policy/model-shape.js";
import type { Connection, Generate } from "./wire.js";

/*
 * Servers of the Chat Completions format disagree on what an earlier turn of the model must hold. A gateway hides which
 * server is behind it, so the address does not tell. Skillcell therefore sends back what it got, and when a server refuses
 * that, applies the matching remedy to this request and all later ones.
 */

interface ModelMessage {
  role: string;
  reasoning_content?: string;
  tool_calls?: { extra_content?: object }[];
}

interface Remedy {
  /** Matches the body of the server's refusal. */
  complaint: RegExp;
  apply(message: ModelMessage): ModelMessage;
}

/** The value that Gemini takes in place of a signature, for a call that another model made. */
const UNSIGNED = { google: { thought_signature: "skip_thought_signature_validator" } };

const REMEDIES: Remedy[] = [
  // DeepSeek requires the field, even for a turn that had no reasoning.
  {
    complaint: /missing .?reasoning_content|reasoning_content.{0,40}(?:must be passed|is missing)/i,
    apply: (message) => ({ ...message, reasoning_content: message.reasoning_content ?? "" }),
  },
  // Groq and Cerebras refuse it.
  { complaint: /reasoning_content/, apply: (message) => ({ ...message, reasoning_content: undefined }) },
  {
    complaint: /missing a .?thought_signature/i,
    apply: (message) => ({
      ...message,
      tool_calls: message.tool_calls?.map((call) => ({ extra_content: UNSIGNED, ...call })),
    }),
  },
  // A turn that Gemini began may go on with another model.
  {
    complaint: /extra_content/,
    apply: (message) => ({
      ...message,
      tool_calls: message.tool_calls?.map((call) => ({ ...call, extra_content: undefined })),
    }),
  },
];

function remedyFor(error: unknown): Remedy | undefined {
  if (!APICallError.isInstance(error) || (error.statusCode !== 400 && error.statusCode !== 422)) return undefined;
  return REMEDIES.find(({ complaint }) => complaint.test(error.responseBody ?? ""));
}

export function modelOf({ provider, model }: ModelConfig, connection: Connection): Generate {
  const remedies = new Set<Remedy>();
  const remedied = (message: ModelMessage) =>
    message.role === "assistant" ? [...remedies].reduce((each, { apply }) => apply(each), message) : message;
  const chat = createOpenAICompatible({
    ...connection,
    // The SDK files Gemini's thought signature under this name, and sends it back only from under `google`.
    name: "google",
    supportsStructuredOutputs: true,
    transformRequestBody: ({ max_tokens, ...body }) => ({
      ...body,
      messages: body.messages.map(remedied),
      // OpenAI's newer models refuse `max_tokens`, and other servers may know nothing else.
      [provider === "openai" ? "max_completion_tokens" : "max_tokens"]: max_tokens,
    }),
  }).chatModel(model);

  return async (request) => {
    for (;;) {
      const applied = new Set(remedies);
      try {
        return await chat.doGenerate(request);
      } catch (error) {
        const remedy = remedyFor(error);
        if (!remedy || applied.has(remedy)) throw error;
        remedies.add(remedy);
      }
    }
  };
}
