import { serve } from "./server.js";

export const KEY = "sk-test-0123456789abcdef";
export const PROVIDERS = ["anthropic", "openai", "openai-compatible"];
process.env.TEST_MODEL_KEY = KEY;

const textOf = (content) =>
  typeof content === "string" ? content : (content ?? []).map(({ text = "" }) => text).join("");
const isToolName = (name) => /^[\w-]{1,64}$/.test(name);
const hasUnionAtRoot = (schema) => ["oneOf", "allOf", "anyOf"].some((keyword) => keyword in schema);
const lacksItems = (node) =>
  node instanceof Object &&
  (([node.type].flat().includes("array") && !node.items) || Object.values(node).some(lacksItems));
const sameIds = (a, b) => a.join() === b.join();

/** The Messages API. `faultIn` gives what the real server would answer with a 400. */
const anthropic = {
  path: "/v1/messages",
  keyOf: (headers) => headers["x-api-key"],
  faultIn({ max_tokens, messages, tools = [] }, headers) {
    const ids = (message, type, key) =>
      (message?.content ?? []).filter((part) => part.type === type).map((part) => part[key]);
    if (headers["anthropic-version"] !== "2023-06-01") return "anthropic-version: header is required";
    if (!(max_tokens >= 1)) return "max_tokens: Field required";
    if (messages.some(({ role }, at) => role !== (at % 2 ? "assistant" : "user"))) return "roles must alternate";
    if (messages.some(({ content }) => content.length === 0 || content.some(({ text }) => text?.trim() === "")))
      return "text content blocks must be non-empty";
    if (
      messages.some(
        (each, at) => !sameIds(ids(each, "tool_use", "id"), ids(messages[at + 1], "tool_result", "tool_use_id")),
      )
    )
      return "tool_use ids were found without tool_result blocks immediately after";
    if (
      messages.some(({ content }) => content.some((part) => part.type === "tool_use" && typeof part.input !== "object"))
    )
      return "tool_use.input: Input should be a valid dictionary";
    if (tools.some(({ name, input_schema }) => !isToolName(name) || input_schema?.type !== "object"))
      return "tools: invalid";
    if (tools.some(({ input_schema }) => hasUnionAtRoot(input_schema)))
      return "input_schema does not support oneOf, allOf, or anyOf at the top level";
  },
  read: ({ system, messages, tools = [], output_config, max_tokens }) => ({
    system: textOf(system),
    said: textOf(messages.at(-1).content),
    results: messages
      .at(-1)
      .content.filter(({ type }) => type === "tool_result")
      .map(({ content }) => textOf(content)),
    tools: Object.fromEntries(tools.map(({ name, input_schema }) => [name, input_schema])),
    schema: output_config?.format?.schema,
    maxTokens: max_tokens,
  }),
  error: (status, message) => ({
    type: "error",
    error: {
      type:
        { 400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error" }[status] ?? "api_error",
      message,
    },
  }),
  answer: ({ text, calls, stop, usage: [input_tokens, output_tokens], thinking }, model) => ({
    id: "msg_1",
    type: "message",
    role: "assistant",
    model,
    content: [
      ...(thinking ? [{ type: "thinking", thinking, signature: "signed" }] : []),
      ...(text ? [{ type: "text", text }] : []),
      ...calls.map(({ id, name, input }) => ({ type: "tool_use", id: `toolu_${id}`, name, input })),
    ],
    stop_reason: { refusal: "refusal", cut: "max_tokens" }[stop] ?? (calls.length > 0 ? "tool_use" : "end_turn"),
    stop_sequence: null,
    usage: { input_tokens, output_tokens },
  }),
};

/** Chat Completions. */
const openAi = {
  path: "/v1/chat/completions",
  keyOf: (headers) => headers.authorization?.replace("Bearer ", ""),
  faultIn({ messages, tools, tool_choice, response_format }) {
    const calls = messages.flatMap(({ tool_calls = [] }) => tool_calls);
    if (
      !sameIds(
        calls.map(({ id }) => id),
        messages.flatMap(({ tool_call_id = [] }) => tool_call_id),
      )
    )
      return "An assistant message with 'tool_calls' must be followed by tool messages";
    if (tools?.length === 0 || (tool_choice && !tools))
      return "'tool_choice' is only allowed when 'tools' are specified";
    if (tools?.some((each) => !isToolName(each.function.name) || each.function.parameters.type !== "object"))
      return "Invalid 'tools'";
    if (tools?.some(({ function: { parameters } }) => hasUnionAtRoot(parameters) || lacksItems(parameters)))
      return "Invalid schema for function";
    if (response_format?.json_schema.strict) return "Invalid schema: 'additionalProperties' is required to be false";
  },
  read: ({ messages, tools = [], response_format, max_tokens, max_completion_tokens }) => ({
    system: messages[0].role === "system" ? messages[0].content : "",
    said: messages.at(-1).role === "user" ? textOf(messages.at(-1).content) : "",
    results: messages.slice(messages.findLastIndex(({ role }) => role !== "tool") + 1).map(({ content }) => content),
    tools: Object.fromEntries(tools.map(({ function: { name, parameters } }) => [name, parameters])),
    schema: response_format?.json_schema.schema,
    maxTokens: max_tokens ?? max_completion_tokens,
  }),
  error: (status, message) => ({
    error: { message, type: status < 500 ? "invalid_request_error" : "server_error", param: null, code: null },
  }),
  answer: ({ text, calls, stop, usage: [prompt_tokens, completion_tokens] }, model) => ({
    id: "chatcmpl-1",
    object: "chat.completion",
    created: 1,
    model,
    choices: [
      {
        index: 0,
        message: {
          role: "assistant",
          content: (stop !== "refusal" && text) || null,
          refusal: stop === "refusal" ? text : null,
          tool_calls:
            calls.length === 0
              ? undefined
              : calls.map(({ id, name, input }) => ({
                  id: `call_${id}`,
                  type: "function",
                  function: { name, arguments: typeof input === "string" ? input : JSON.stringify(input) },
                })),
        },
        finish_reason: stop === "cut" ? "length" : calls.length > 0 ? "tool_calls" : "stop",
      },
    ],
    usage: { prompt_tokens, completion_tokens, total_tokens: prompt_tokens + completion_tokens },
  }),
};

/** OpenAI's Responses API. */
const responses = {
  ...openAi,
  path: "/v1/responses",
  faultIn({ input, tools, tool_choice, text, store }) {
    const ids = (type) => input.filter((item) => item.type === type).map(({ call_id }) => call_id);
    if (!sameIds(ids("function_call"), ids("function_call_output"))) return "No tool output found for function call";
    if (
      store === false &&
      input.some(
        ({ type, encrypted_content }) => type === "item_reference" || (type === "reasoning" && !encrypted_content),
      )
    )
      return "Item not found. Items are not persisted when `store` is set to false";
    if (tool_choice && !tools) return "'tool_choice' is only allowed when 'tools' are specified";
    if (tools?.some(({ name, parameters }) => !isToolName(name) || parameters.type !== "object"))
      return "Invalid 'tools'";
    if (tools?.some(({ parameters }) => hasUnionAtRoot(parameters) || lacksItems(parameters)))
      return "Invalid schema for function";
    if (text?.format?.strict || tools?.some(({ strict }) => strict !== false))
      return "Invalid schema: 'additionalProperties' is required to be false";
  },
  read: ({ input, tools = [], text, max_output_tokens }) => ({
    system: ["system", "developer"].includes(input[0].role) ? textOf(input[0].content) : "",
    said: input.at(-1).role === "user" ? textOf(input.at(-1).content) : "",
    results: input
      .slice(input.findLastIndex(({ type }) => type !== "function_call_output") + 1)
      .map(({ output }) => output),
    tools: Object.fromEntries(tools.map(({ name, parameters }) => [name, parameters])),
    schema: text?.format?.schema,
    maxTokens: max_output_tokens,
  }),
  answer({ text, calls, stop, usage: [input_tokens, output_tokens], thinking }, model) {
    const part =
      stop === "refusal" ? { type: "refusal", refusal: text } : { type: "output_text", text, annotations: [] };
    return {
      id: "resp_1",
      object: "response",
      created_at: 1,
      model,
      status: stop === "cut" ? "incomplete" : "completed",
      incomplete_details: stop === "cut" ? { reason: "max_output_tokens" } : null,
      output: [
        ...(thinking ? [{ type: "reasoning", id: "rs_1", summary: [], encrypted_content: thinking }] : []),
        ...(text ? [{ type: "message", id: "msg_1", role: "assistant", content: [part] }] : []),
        ...calls.map(({ id, name, input }) => ({
          type: "function_call",
          id: `fc_${id}`,
          call_id: `call_${id}`,
          name,
          arguments: typeof input === "string" ? input : JSON.stringify(input),
        })),
      ],
      usage: { input_tokens, output_tokens, total_tokens: input_tokens + output_tokens },
    };
  },
};

const WIRES = { anthropic, openai: responses, "openai-compatible": openAi };

/**
 * A model on loopback that speaks a provider's wire format. The script is a function of each turn, or a list of
 * replies whose last repeats. A reply is a text, or has `json`, `tools: [[name, input]]`, `stop`, `usage` or `status`.
 * Its `edit` changes the finished body. The server has the format of `speaks`, which is the provider's by default.
 */
export async function model(script, { provider = "openai-compatible", speaks = provider, ...settings } = {}) {
  const wire = WIRES[speaks];
  const turns = [];
  const { origin, requests } = await serve(async ({ url, headers }, response, text) => {
    const send = (status, json, more = {}) =>
      response.writeHead(status, { "content-type": "application/json", ...more }).end(JSON.stringify(json));
    const body = JSON.parse(text);
    if (url !== wire.path) return send(404, wire.error(404, "Not found"));
    const fault = wire.faultIn(body, headers);
    if (wire.keyOf(headers) !== KEY) return send(401, wire.error(401, `Incorrect API key: ${wire.keyOf(headers)}`));
    if (fault) return send(400, wire.error(400, fault));
    const turn = { ...wire.read(body), body, at: performance.now(), response };
    const count = turns.push(turn);
    const given = Array.isArray(script) ? script[Math.min(count, script.length) - 1] : await script(turn, count);
    const reply = typeof given === "string" ? { text: given } : given;
    if (reply.status) return send(reply.status, wire.error(reply.status, reply.message ?? "It failed."), reply.headers);
    const calls = (reply.tools ?? []).map(([name, input], at) => ({ id: `${count}_${at}`, name, input }));
    const answer = wire.answer({ text: JSON.stringify(reply.json), usage: [100, 10], ...reply, calls }, body.model);
    reply.edit?.(answer);
    send(200, answer);
  });
  const config = {
    name: "main",
    provider,
    model: "some-model",
    baseUrl: `${origin}/v1`,
    apiKey: { env: "TEST_MODEL_KEY" },
    ...settings,
  };
  return { turns, requests, config };
}

/** Gives a world one model. */
export async function withModel(world, script, settings?) {
  const started = await model(script, settings);
  world.config({ models: [started.config] });
  return started;
}

export const YES = { yes: true };
export const object = (properties) => ({ type: "object", properties, required: Object.keys(properties) });

export function promptSkill(name, manifest = {}, prompt = "Say something.") {
  return { [`skills/${name}/skill.yaml`]: { prompt: "prompt.md", ...manifest }, [`skills/${name}/prompt.md`]: prompt };
}
