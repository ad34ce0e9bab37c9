import {
  McpServer,
  ProtocolError,
  ProtocolErrorCode,
  ResourceNotFoundError,
  ResourceTemplate,
} from "@modelcontextprotocol/server";
import { SkillsExtension } from "@modelcontextprotocol/server/ext/skills";
import { findResult } from "../../delivery/results.js";
import { VERSION } from "../../disk/installation.js";
import { failureText } from "../../inspect/failure-text.js";
import { ANSWER_MS } from "./held-call.js";
import { servePrompts, skillSource } from "./instructions.js";
import { RESULTS_URI, textOf } from "./results.js";
import { FILES_IN_HELP, serveRunFiles } from "./run-files.js";
import { serveTools } from "./tools.js";
import type { McpTransport } from "./transport.js";

const INSTRUCTIONS =
  "Each tool is a skill that runs in a sandbox. A failure starts with its code. `approval_required` and `confirmation_required` need a person: show them the hint, and do not run its command yourself.";

function serveResults(mcp: McpServer, { host }: McpTransport, caller: string): void {
  const template = new ResourceTemplate(`${RESULTS_URI}{id}`, { list: undefined });
  mcp.registerResource(
    "result",
    template,
    { description: "The whole of a result that was cut, or that of a parked call once it has run." },
    ({ href: uri }, { id }) => {
      const stored = findResult(host.database, String(id));
      if (!stored?.result || stored.caller !== caller) throw new ResourceNotFoundError(uri);
      const { result } = stored;
      if (!result.ok) throw new ProtocolError(ProtocolErrorCode.InternalError, failureText(result.error));
      const mimeType = typeof result.output === "string" ? "text/plain" : "application/json";
      return { contents: [{ uri, mimeType, text: textOf(result.output) }] };
    },
  );
}

/** Makes the SDK server for one connection or one stateless request. It offers only what this caller may use. */
export function mcpServer(transport: McpTransport, caller: string): McpServer {
  const changing = { listChanged: true };
  const skills = new SkillsExtension({
    source: skillSource(transport, caller),
    onWarning: ({ path, message }) => transport.host.history.onError(`${path}: ${message}`),
  });
  const mcp = new McpServer(
    { name: "skillcell", version: VERSION },
    {
      instructions: transport.isOnStdio ? INSTRUCTIONS : `${INSTRUCTIONS} ${FILES_IN_HELP}`,
      capabilities: { tools: changing, prompts: changing, resources: changing, logging: {} },
      extensions: [skills],
      inputRequired: { roundTimeoutMs: ANSWER_MS, maxRounds: 1000 },
    },
  );
  serveResults(mcp, transport, caller);
  serveRunFiles(mcp, transport.host, caller);
  serveTools(mcp.server, transport, caller);
  servePrompts(mcp.server, transport, caller);
  return mcp;
}

/** Notifies a long-lived server's client of catalog changes, until the server closes. */
export function watched(transport: McpTransport, mcp: McpServer, onClose?: () => void): McpServer {
  const { server } = mcp;
  // A notification fails only if the client has disconnected, so failures are ignored.
  const tell = () =>
    Promise.allSettled([
      server.sendToolListChanged(),
      server.sendPromptListChanged(),
      server.sendResourceListChanged(),
    ]);
  transport.watchers.add(tell);
  server.onclose = () => {
    transport.watchers.delete(tell);
    onClose?.();
  };
  return mcp;
}
