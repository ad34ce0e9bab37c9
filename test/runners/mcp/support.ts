import { randomUUID } from "node:crypto";
import { expect } from "vitest";
import { serve } from "../../support/server.js";
import { World } from "../../support/world.js";
import { rawClient } from "../../transports/mcp/relay/support.js";

export const said = (text) => ({ content: [{ type: "text", text: String(text) }] });
export const event = (message) => `data: ${JSON.stringify({ jsonrpc: "2.0", ...message })}\n\n`;
export const openStream = (response) =>
  response.writeHead(200, { "content-type": "text/event-stream" }).write(": open\n\n");

/**
 * A server with sessions, over Streamable HTTP or, with `isOlder`, over HTTP with SSE. Its tool `add` counts in the session. A
 * tool in `tools` that gives nothing has answered by itself. `gate` returns true where it has answered the HTTP request.
 */
export async function remoteServer({
  isOlder = false,
  tools = {},
  gate = (_request, _response): unknown => false,
} = {}) {
  const sessions = new Map();
  const all = { add: ({ session }) => said(++session.count), ...tools };
  const methods = {
    initialize: ({ params: { protocolVersion } }) => ({
      protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: "far", version: "1" },
    }),
    "tools/list": () => ({ tools: Object.keys(all).map((name) => ({ name, inputSchema: { type: "object" } })) }),
    "tools/call": (context) => all[context.params.name](context),
  };
  const begin = () => {
    const id = randomUUID();
    sessions.set(id, { id, count: 0 });
    return sessions.get(id);
  };
  const server = await serve(async (request, response, body) => {
    if (await gate(request, response)) return;
    const { id, method, params } = JSON.parse(body || "{}");
    if (isOlder && request.url === "/mcp") {
      if (request.method !== "GET") return response.writeHead(405).end();
      openStream(response);
      return response.write(`event: endpoint\ndata: /message?${Object.assign(begin(), { stream: response }).id}\n\n`);
    }
    const named = isOlder ? request.url.split("?")[1] : request.headers["mcp-session-id"];
    const session = method === "initialize" && !isOlder ? begin() : sessions.get(named);
    if (!session) return response.writeHead(named ? 404 : 400).end();
    if (request.method === "DELETE") return sessions.delete(named) && response.end();
    if (request.method === "GET") return openStream(Object.assign(session, { stream: response }).stream);
    const isRequest = id !== undefined && method !== undefined;
    if (isOlder || !isRequest) response.writeHead(202).end();
    const result = isRequest && (await (methods[method] ?? (() => ({})))({ id, params, session, request, response }));
    if (result && isOlder) session.stream.write(event({ id, result }));
    else if (result)
      response
        .writeHead(200, { "content-type": "application/json", "mcp-session-id": session.id })
        .end(JSON.stringify({ jsonrpc: "2.0", id, result }));
  });
  const sent = () => server.requests.map(({ method, body }) => JSON.parse(body || "{}").method ?? method);
  return { ...server, sessions, sent, url: `${server.origin}/mcp` };
}

/** A workspace with the approved skill `far`. */
export async function withRemote(url, { mcp = {}, ...keys } = {}) {
  const world = new World({ "skills/far/skill.yaml": { mcp: { url, tools: "all", ...mcp }, ...keys } });
  expect(await world.cli(["approve", "far"])).toMatchObject({ status: 0 });
  return world;
}

export function relayTo(world, { env = {}, answers = {}, args = ["far"] } = {}) {
  const { child, seen } = world.start(["mcp", ...args], { env });
  return { ...rawClient(child, answers), seen };
}

export async function connected(world, options?) {
  const client = relayTo(world, options);
  expect((await client.initialize()).error).toBeUndefined();
  return client;
}
