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

/** The part of an SDK's model that Skillcell uses. */
export type Generate = (request: LanguageModelV3CallOptions) => PromiseLike<LanguageModelV3GenerateResult>;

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

type ModelPart = (LanguageModelV3Message & { role: "assistant" })["content"][number];

const OPTIONS = {
  // Otherwise the SDK forces a call of a tool named `json`, and drops any text.
  anthropic: { structuredOutputMode: "outputFormat" },
  // The strict mode refuses any schema that has an optional field.
  openaiCompatible: { strictJsonSchema: false },
  // By default OpenAI stores each response. Without that, a model's reasoning travels with the request, encrypted.
  openai: { strictJsonSchema: false, store: false },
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
  return { role: "assistant", content: modelParts(message.model) };
}

function modelParts({ text, calls, thoughts = [], order }: Answer): ModelPart[] {
  const given = (passback: unknown) => ({ providerOptions: passback as SharedV3ProviderOptions | undefined });
  const waiting = {
    thought: thoughts.map((each): ModelPart => ({ type: "reasoning", text: each.text, ...given(each.passback) })),
    call: calls.map(({ id, name, input, passback }): ModelPart => {
      const parsed = parseJson(input)?.value;
      return {
        type: "tool-call",
        toolCallId: id,
        toolName: name,
        input: isRecord(parsed) ? parsed : {},
        ...given(passback),
      };
    }),
  };
  const usual: Answer["order"] = [
    ...thoughts.map(() => "thought" as const),
    { text: text.trim() },
    ...calls.map(() => "call" as const),
  ];
  const parts = (order ?? usual).flatMap((part): ModelPart[] => {
    if (typeof part === "string") return waiting[part].splice(0, 1);
    return part.text.trim() ? [{ type: "text", text: part.text, ...given(part.passback) }] : [];
  });
  // Anthropic refuses a blank text, and a message with nothing in it.
  return parts.every(({ type }) => type === "reasoning") ? [...parts, { type: "text", text: "(nothing)" }] : parts;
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
  if (answer.thoughts) {
    answer.order = content.flatMap((part): NonNullable<Answer["order"]> => {
      if (part.type === "text") return [{ text: part.text, passback: part.providerMetadata }];
      return part.type === "reasoning" ? ["thought"] : part.type === "tool-call" ? ["call"] : [];
    });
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
