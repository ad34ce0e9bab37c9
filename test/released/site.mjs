// The remote counterpart of a fixture: a folder of static files, such as an npm registry's, and an MCP server behind OAuth.
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";

/** A login and a lock file name their URL, so the port is fixed. It lies below the ports that the system hands out. */
const PORT = 29417;
export const ORIGIN = `http://127.0.0.1:${PORT}`;
const METADATA = "/.well-known/oauth-protected-resource/mcp";
const TOKEN = "sample-access-token";

const DOCUMENTS = {
  [METADATA]: { resource: `${ORIGIN}/mcp`, authorization_servers: [ORIGIN] },
  "/.well-known/oauth-authorization-server": {
    issuer: ORIGIN,
    authorization_endpoint: `${ORIGIN}/authorize`,
    token_endpoint: `${ORIGIN}/token`,
    registration_endpoint: `${ORIGIN}/register`,
    response_types_supported: ["code"],
    code_challenge_methods_supported: ["S256"],
  },
  "/token": { access_token: TOKEN, token_type: "bearer" },
};

function mcpAnswer({ id, method }, description) {
  const result = {
    initialize: {
      protocolVersion: "2025-06-18",
      capabilities: { tools: {} },
      serverInfo: { name: "far", version: "1" },
    },
    "tools/list": { tools: [{ name: "greet", description, inputSchema: { type: "object" } }] },
    "tools/call": { content: [{ type: "text", text: "hello from afar" }] },
  }[method];
  return { jsonrpc: "2.0", id, ...(result ? { result } : { error: { code: -32601, message: "Unknown method" } }) };
}

/** Serves the files of `folder`. Change the result's `description` to change the MCP server's one tool. */
export async function startSite(folder) {
  const site = { description: "Greets.", close: () => server.close().closeAllConnections() };
  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, ORIGIN);
    const body = await text(request);
    const send = (value) => response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(value));
    if (DOCUMENTS[pathname]) return send(DOCUMENTS[pathname]);
    if (pathname === "/register") return send({ ...JSON.parse(body), client_id: "sample" });
    if (pathname === "/authorize") {
      const location = `${searchParams.get("redirect_uri")}?code=sample&state=${searchParams.get("state")}`;
      return response.writeHead(302, { location }).end();
    }
    if (pathname === "/mcp") {
      if (request.headers.authorization !== `Bearer ${TOKEN}`)
        return response.writeHead(401, { "www-authenticate": `Bearer resource_metadata="${ORIGIN}${METADATA}"` }).end();
      if (request.method !== "POST") return response.writeHead(405).end();
      const message = JSON.parse(body);
      return message.id === undefined ? response.writeHead(202).end() : send(mcpAnswer(message, site.description));
    }
    const file = join(folder, pathname);
    return existsSync(file) ? response.end(readFileSync(file)) : response.writeHead(404).end();
  });
  await once(server.listen(PORT, "127.0.0.1"), "listening");
  return site;
}
