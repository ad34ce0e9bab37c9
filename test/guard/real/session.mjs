/*
 * One session of an agent with a scripted model. This program runs inside the network namespace, because the agent can reach
 * no server outside it. It reads `{argv, env, wire, tool, calls}` as JSON on standard input, and prints
 * `{status, log, results}`. `results` has what the agent told the model about each call.
 */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { json, text } from "node:stream/consumers";

const textOf = (content) => (typeof content === "string" ? content : content.map((part) => part.text ?? "").join("\n"));
const event = (type, fields) => `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;

/** For each model API: the tools that a request offers, the results that it carries, and a streamed reply. */
const WIRES = {
  messages: {
    tools: ({ tools = [] }) => tools.map(({ name }) => name),
    results: ({ messages }) =>
      messages
        .flatMap(({ content }) => content)
        .filter(({ type }) => type === "tool_result")
        .map(({ content = "" }) => textOf(content)),
    reply(call, { model }) {
      const usage = { input_tokens: 1, output_tokens: 1 };
      const message = { id: `msg_${call?.id}`, type: "message", role: "assistant", model, content: [], usage };
      const [block, delta] = call
        ? [
            { type: "tool_use", id: `toolu_${call.id}`, name: call.name, input: {} },
            { type: "input_json_delta", partial_json: JSON.stringify(call.input) },
          ]
        : [
            { type: "text", text: "" },
            { type: "text_delta", text: "Done." },
          ];
      return [
        event("message_start", { message }),
        event("content_block_start", { index: 0, content_block: block }),
        event("content_block_delta", { index: 0, delta }),
        event("content_block_stop", { index: 0 }),
        event("message_delta", { delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage }),
        event("message_stop"),
      ];
    },
  },
  responses: {
    tools: ({ tools = [] }) => tools.map(({ name }) => name),
    results: ({ input }) =>
      input.filter(({ type }) => type === "function_call_output").map(({ output }) => textOf(output)),
    reply(call) {
      const item = call
        ? {
            type: "function_call",
            call_id: `call_${call.id}`,
            name: call.name,
            namespace: call.namespace,
            arguments: JSON.stringify(call.input),
          }
        : { type: "message", role: "assistant", content: [{ type: "output_text", text: "Done." }] };
      const response = { id: `resp_${call?.id}` };
      return [
        event("response.created", { response }),
        event("response.output_item.done", { item }),
        event("response.completed", { response }),
      ];
    },
  },
  gemini: {
    tools: ({ tools = [] }) =>
      tools.flatMap(({ functionDeclarations = [] }) => functionDeclarations.map(({ name }) => name)),
    results: ({ contents }) =>
      contents
        .flatMap(({ parts }) => parts)
        .flatMap(({ functionResponse }) =>
          functionResponse ? Object.values(functionResponse.response).join("\n") : [],
        ),
    reply(call) {
      const part = call ? { functionCall: { name: call.name, args: call.input } } : { text: "Done." };
      const candidates = [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }];
      return [`data: ${JSON.stringify({ candidates })}\n\n`];
    },
  },
};

const { argv, env, wire, tool, calls, port } = await json(process.stdin);
const { tools, results: resultsOf, reply } = WIRES[wire];
let results = [];

const server = createServer(async (request, response) => {
  if (request.method !== "POST") return response.writeHead(404).end();
  const body = await json(request);
  // An agent also asks its model for titles and summaries. Those requests offer no shell, and get only text.
  const isTask = tools(body).includes(tool);
  if (isTask) results = resultsOf(body);
  const call = isTask && calls[results.length];
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(reply(call ? { id: results.length, name: tool, ...call } : undefined, body).join(""));
});
await once(server.listen(port, "127.0.0.1"), "listening");

const agent = spawn(argv[0], argv.slice(1), { env, stdio: ["ignore", "pipe", "pipe"] });
const [[status], ...logs] = await Promise.all([once(agent, "exit"), text(agent.stdout), text(agent.stderr)]);
process.stdout.write(JSON.stringify({ status, log: logs.join("\n"), results }), () => process.exit());
