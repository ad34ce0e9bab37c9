import { randomUUID } from "node:crypto";
import {
  createMcpHandler,
  isInitializeRequest,
  isLegacyRequest,
  WebStandardStreamableHTTPServerTransport as Transport,
} from "@modelcontextprotocol/server";
import type { Host } from "../../runtime/index.js";
import { mcpServer, watched } from "./server.js";
import { McpTransport } from "./transport.js";

const SESSIONS_FOR_EACH_CALLER = 200;

/** MCP over Streamable HTTP, behind a server that has checked who calls and has read the body. */
export class McpOverHttp {
  readonly #transport: McpTransport;
  readonly #stateless = createMcpHandler(({ authInfo }) => mcpServer(this.#transport, authInfo?.clientId ?? ""));
  /**
   * Sessions by caller, the least recently used first. Clients of the 2025 protocol revisions need a session to cancel
   * a call, confirm one, or be notified of changes.
   */
  readonly #sessions = new Map<string, Map<string, Transport>>();

  constructor(host: Host) {
    const { notify } = this.#stateless;
    this.#transport = new McpTransport(host);
    this.#transport.watchers.add(() => {
      notify.toolsChanged();
      notify.promptsChanged();
      notify.resourcesChanged();
    });
  }

  async handle(request: Request, caller: string, parsedBody: unknown): Promise<Response> {
    const options = { parsedBody, authInfo: { token: "", clientId: caller, scopes: [] } };
    const id = request.headers.get("mcp-session-id");
    const wantsSession = id !== null || isInitializeRequest(parsedBody);
    if (!wantsSession || !(await isLegacyRequest(request, parsedBody))) return this.#stateless.fetch(request, options);
    const sessions = this.#sessions.get(caller) ?? new Map<string, Transport>();
    this.#sessions.set(caller, sessions);
    if (id === null) return (await this.#open(caller, sessions)).handleRequest(request, options);
    const session = sessions.get(id);
    if (!session)
      return Response.json(
        { jsonrpc: "2.0", id: null, error: { code: -32001, message: "Session not found" } },
        { status: 404 },
      );
    sessions.delete(id);
    sessions.set(id, session);
    return session.handleRequest(request, options);
  }

  /** Cancels the calls that wait for a confirmation, because no client can reach a server that is stopping. */
  stop(): void {
    this.#transport.close();
  }

  async close(): Promise<void> {
    const sessions = [...this.#sessions.values()].flatMap((each) => [...each.values()]);
    await Promise.all([this.#stateless.close(), ...sessions.map((session) => session.close())]);
  }

  async #open(caller: string, sessions: Map<string, Transport>): Promise<Transport> {
    const id = randomUUID();
    const transport = new Transport({ sessionIdGenerator: () => id });
    sessions.set(id, transport);
    if (sessions.size > SESSIONS_FOR_EACH_CALLER) await sessions.values().next().value?.close();
    await watched(this.#transport, mcpServer(this.#transport, caller), () => sessions.delete(id)).connect(transport);
    return transport;
  }
}
