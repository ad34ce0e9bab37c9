import type {
  JSONSchema7,
  LanguageModelV3CallOptions,
  LanguageModelV3GenerateResult,
  LanguageModelV3Message,
  SharedV3ProviderOptions,
} from "@ai-sdk/provider";
import { isRecord } from "../../contract/json.js";
import type { Answer, Message, Tokens, Turn, TurnNote } from "../../contract/model.js";
import { mapSchema } from "../../contract/schema-dialect.js";
import { parseJson } from "./json-in-text.js";

/** What a provider's SDK needs to reach its server. */
export interface Connection {
  baseURL: string;
  apiKey: string;
  fetch: typeof fetch;
}

export interface Reply {
  answer: Answer;
  ending: TurnNote["ending"];
  tokens: Partial<Tokens>;
}

const OPTIONS = {
  // Otherwise the SDK forces a call of a tool named `json`, and drops any text.
  anthropic: { structuredOutputMode: "outputFormat" },
  // The strict mode refuses any schema that has an optional field.
  openaiCompatible: { strictJsonSchema: false },
};

function sdkMessage(message: Message): LanguageModelV3Message {
  if ("user" in message) return { role: "user", content: [{ type: "text", text: message.user.toWellFormed() }] };
  if ("results" in message) {
    const content = message.results.map(({ id, name, text, isError }) => ({
      type: "tool-result" as const,
      toolCallId: id,
      toolName: name,
      output: { type: isError ? ("error-text" as const) : ("text" as const), value: text.toWellFormed() },
    }));
    return { role: "tool", content };
  }
  const { text, calls, thoughts = [] } = message.model;
  const given = (passback: unknown) => ({ providerOptions: passback as SharedV3ProviderOptions | undefined });
  return {
    role: "assistant",
    content: [
      ...thoughts.map((each) => ({ type: "reasoning" as const, text: each.text, ...given(each.passback) })),
      // Anthropic refuses a message with nothing in it, and a blank text.
      ...(text.trim() || calls.length === 0 ? [{ type: "text" as const, text: text.trim() || "(nothing)" }] : []),
      ...calls.map(({ id, name, input, passback }) => {
        const parsed = parseJson(input)?.value;
        const part = { toolCallId: id, toolName: name, input: isRecord(parsed) ? parsed : {}, ...given(passback) };
        return { type: "tool-call" as const, ...part };
      }),
    ],
  };
}

/** OpenAI refuses the whole request where one tool has an array without `items`. */
function withItems(schema: unknown): JSONSchema7 {
  return mapSchema(schema, (node) =>
    [node.type].flat().includes("array") ? { ...node, items: node.items || {} } : node,
  ) as JSONSchema7;
}

export function sdkRequest(
  { system, messages, tools, schema }: Turn,
  isStructured: boolean,
): LanguageModelV3CallOptions {
  return {
    prompt: [...(system ? [{ role: "system" as const, content: system }] : []), ...messages.map(sdkMessage)],
    tools: tools.map(({ input, ...tool }) => ({ type: "function", ...tool, inputSchema: withItems(input) })),
    responseFormat: isStructured ? { type: "json", schema: schema as JSONSchema7 } : undefined,
    providerOptions: OPTIONS,
  };
}

export function replyOf({ content, finishReason, usage }: LanguageModelV3GenerateResult): Reply {
  const answer: Answer = { text: "", calls: [] };
  for (const part of content) {
    const passback = part.providerMetadata;
    if (part.type === "text") answer.text += part.text;
    if (part.type === "tool-call")
      answer.calls.push({ id: part.toolCallId, name: part.toolName, input: part.input, passback });
    if (part.type === "reasoning") answer.thoughts = [...(answer.thoughts ?? []), { text: part.text, passback }];
  }
  const stopped =
    finishReason.unified === "length" ? "cut_off" : finishReason.unified === "content-filter" && "refusal";
  return {
    answer,
    ending: stopped || (answer.calls.length > 0 ? "tools" : "answer"),
    tokens: { input: usage.inputTokens.total, output: usage.outputTokens.total },
  };
}

/**
 * Whether providers accept a schema for structured output. They need an object at the root, and allow only named fields
 * in every object.
 */
export function suitsProviders(schema: unknown): boolean {
  const isOpen = (node: unknown): boolean => {
    if (Array.isArray(node)) return node.some(isOpen);
    if (!isRecord(node)) return false;
    const isObject = [node.type].flat().includes("object");
    if (isObject && (!node.properties || node.additionalProperties || node.patternProperties)) return true;
    return Object.values(node).some(isOpen);
  };
  return isRecord(schema) && schema.type === "object" && !isOpen(schema);
}
