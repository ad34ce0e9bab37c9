import { expect, test } from "vitest";
import { serve } from "../../support/server.js";
import { World } from "../../support/world.js";

const YES = { yes: true };
const tool = (name, more = {}) => ({ name, inputSchema: { type: "object" }, ...more });
const said = (text) => ({ content: [{ type: "text", text }] });
const skillAt = ({ origin }, name) => new World({ "skills/far/skill.yaml": { mcp: { url: origin, tool: name } } });

/** A method that gives nothing has answered by itself. `GET` stands for a request with no body. */
function mcpServer(revision, methods) {
  const isModern = revision === "2026-07-28";
  const serverInfo = { name: "far", version: "1" };
  const capabilities = { tools: {} };
  const all = {
    ...(isModern
      ? { "server/discover": () => ({ supportedVersions: [revision], capabilities }) }
      : { initialize: () => ({ protocolVersion: revision, capabilities, serverInfo }) }),
    "tools/list": () => ({ tools: [tool("a")] }),
    "tools/call": () => said("called"),
    ...methods,
  };
  return serve((request, response, body) => {
    if (request.method === "GET") return all.GET(request, response);
    const { id, method, params } = JSON.parse(body);
    if (!all[method]) return response.writeHead(id === undefined ? 202 : 400).end();
    const given = all[method]({ id, params, request, response });
    const result = { ...given, ...(isModern && { resultType: "complete", ttlMs: 0, cacheScope: "private" }) };
    if (given)
      response
        .writeHead(200, { "content-type": "application/json" })
        .end(JSON.stringify({ jsonrpc: "2.0", id, result }));
  });
}

test.for([
  ["leads to the next page", (cursor) => (cursor === "" ? { tools: [tool("a")] } : { tools: [], nextCursor: "" })],
  [
    "ends the list where the server starts over",
    (cursor) => (cursor ? { tools: [tool("a")], nextCursor: "" } : { tools: [tool("b")], nextCursor: "2" }),
  ],
])("an empty cursor %s", async ([, page]) => {
  const server = await mcpServer("2025-11-25", { "tools/list": ({ params }) => page(params.cursor) });
  expect(await skillAt(server, "a").output("far", {}, YES)).toBe("called");
});

test("an argument that is marked with `x-mcp-header` goes in a header too", async () => {
  const inputSchema = { type: "object", properties: { region: { type: "string", "x-mcp-header": "Region" } } };
  const server = await mcpServer("2026-07-28", {
    "tools/list": () => ({ tools: [tool("a", { inputSchema })] }),
    "tools/call": ({ request }) => said(String(request.headers["mcp-param-region"])),
  });
  expect(await skillAt(server, "a").output("far", { region: "north" }, YES)).toBe("north");
});

test("`null` is the output of a tool that has an output schema, and no output for any other", async () => {
  const server = await mcpServer("2026-07-28", {
    "tools/list": () => ({ tools: [tool("typed", { outputSchema: { type: ["object", "null"] } }), tool("plain")] }),
    "tools/call": () => ({ ...said("words"), structuredContent: null }),
  });
  expect(await skillAt(server, "typed").output("far", {}, YES)).toBe(null);
  expect(await skillAt(server, "plain").output("far", {}, YES)).toBe("words");
});

const stream = (response, text) => void response.writeHead(200, { "content-type": "text/event-stream" }).end(text);

test("an answer is fetched again where the server closed its stream to be polled", async () => {
  const server = await mcpServer("2025-11-25", {
    "tools/call": ({ id, response }) => stream(response, `id: ${id}\nretry: 10\ndata: \n\n`),
    GET({ headers }, response) {
      const answer = { jsonrpc: "2.0", id: Number(headers["last-event-id"]), result: said("late") };
      stream(response, `data: ${JSON.stringify(answer)}\n\n`);
    },
  });
  expect(await skillAt(server, "a").output("far", {}, YES)).toBe("late");
});

test.for(["2025-11-25", "2026-07-28"])(
  "a stream that ends with no answer fails the call at once (%s)",
  async (revision) => {
    const server = await mcpServer(revision, { "tools/call": ({ response }) => stream(response, ": bye\n\n") });
    expect(await skillAt(server, "a").error("far", {}, YES)).toMatchObject({
      code: "unavailable",
      message: expect.stringContaining("before it had answered"),
    });
  },
);
