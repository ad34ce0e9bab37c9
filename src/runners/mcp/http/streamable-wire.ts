import { type FetchLike, type JSONRPCMessage, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { isRecord } from "../../../contract/json.js";
import { isRequest, type McpMessage } from "../../../contract/mcp.js";
import { paramHeaders } from "./param-headers.js";
import { type Outgoing, revisionOf, type Wire, type WireOwner } from "./wire.js";

/** The SDK soon gives up on a stream that it cannot open. A later request opens it again, but no more often than this. */
const REOPEN_MS = 5000;

const isResumption = (init: RequestInit | undefined) => new Headers(init?.headers).has("last-event-id");
const notAllowed = () => new Response(null, { status: 405 });

/**
 * Streamable HTTP: https://modelcontextprotocol.io/specification/latest/basic/transports
 *
 * Each message gets a transport of its own, with the session's id. Every HTTP request, a resumption included, is then known to
 * belong to one call, and one stream can be closed without the others.
 */
export class StreamableWire implements Wire {
  readonly #owner: WireOwner;
  /** The input schemas of the listed tools, which say what goes in headers. */
  readonly #schemas = new Map<unknown, unknown>();
  #sessionId: string | undefined;
  #protocolVersion: string | undefined;
  /** The transport of the notification stream, unless the server offers none. */
  #listener: StreamableHTTPClientTransport | undefined;
  #failedAt: number | undefined;

  constructor(owner: WireOwner) {
    this.#owner = owner;
  }

  get hasSession(): boolean {
    return this.#sessionId !== undefined;
  }

  async send(outgoing: Outgoing): Promise<void> {
    const { message } = outgoing;
    if (message.method === "initialize") this.#protocolVersion = undefined;
    if (message.method === "notifications/initialized" && this.#owner.listens) return this.#listen(outgoing);
    this.#reopen();
    let [mayFollow, cause]: [boolean, unknown] = [false, undefined];
    const transport = await this.#start(async (url, init) => {
      // With no event id, a GET would open the notification stream, on which the answer never comes.
      if (init?.method === "GET" && !isResumption(init)) return notAllowed();
      const response = await this.#owner.fetch(url, init, outgoing);
      const isStream = /^text\/event-stream/i.test(response.headers.get("content-type") ?? "");
      mayFollow = response.status === 202 ? this.#listener !== undefined : isStream;
      return response;
    });
    outgoing.stop = () => void transport.close();
    transport.onerror = (error) => (cause = error);
    transport.onmessage = (received) => {
      const { id, result } = received as McpMessage;
      if (result && id === message.id) this.#learn(message, result, transport);
      this.#owner.receive(received);
    };
    const isMirrored = message.method === "tools/call" && revisionOf(message) !== undefined;
    const schema = isMirrored ? this.#schemas.get(message.params?.name) : undefined;
    await transport.send(message as JSONRPCMessage, {
      headers: Object.fromEntries(paramHeaders(schema, message.params?.arguments)),
      onRequestStreamEnd: () => this.#owner.unanswered(outgoing, cause),
    });
    if (isRequest(message) && !mayFollow) this.#owner.unanswered(outgoing);
  }

  async terminate(): Promise<void> {
    this.close();
    await (await this.#start(this.#owner.fetch)).terminateSession();
  }

  close(): void {
    this.#listener?.close();
    this.#listener = undefined;
  }

  async #start(fetch: FetchLike): Promise<StreamableHTTPClientTransport> {
    const session = { sessionId: this.#sessionId, protocolVersion: this.#protocolVersion };
    const transport = new StreamableHTTPClientTransport(this.#owner.url, { fetch, ...session });
    await transport.start();
    return transport;
  }

  #learn(request: McpMessage, result: Record<string, unknown>, transport: StreamableHTTPClientTransport): void {
    this.#protocolVersion = revisionOf(request) ?? this.#protocolVersion;
    if (request.method === "initialize") {
      this.#sessionId = transport.sessionId;
      this.#protocolVersion = typeof result.protocolVersion === "string" ? result.protocolVersion : undefined;
    }
    if (request.method !== "tools/list" || !Array.isArray(result.tools)) return;
    for (const tool of result.tools.filter(isRecord)) this.#schemas.set(tool.name, tool.inputSchema);
  }

  /** The SDK opens the notification stream once it has sent `notifications/initialized`, and resumes it when it breaks. */
  async #listen(initialized: Outgoing): Promise<void> {
    this.close();
    const listener = await this.#start(async (url, init) => {
      if (init?.method !== "GET") return this.#owner.fetch(url, init, initialized);
      this.#failedAt = undefined;
      const response = await this.#owner.fetch(url, init).catch((error: unknown) => {
        this.#failedAt = performance.now();
        throw error;
      });
      // Many servers have no route for a GET, so a 404 here does not show that the session has expired.
      if ([404, 405].includes(response.status)) this.close();
      else if (!response.ok) this.#failedAt = performance.now();
      return response;
    });
    listener.onmessage = this.#owner.receive;
    this.#listener = listener;
    await listener.send(initialized.message as JSONRPCMessage);
  }

  #reopen(): void {
    if (this.#failedAt === undefined || performance.now() - this.#failedAt < REOPEN_MS) return;
    this.#failedAt = undefined;
    // A failure sets `#failedAt` again.
    Promise.allSettled([this.#listener?.resumeStream("")]);
  }
}
