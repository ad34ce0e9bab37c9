import { type JSONRPCMessage, SSEClientTransport, SseError } from "@modelcontextprotocol/client";
import type { McpMessage } from "../../../contract/mcp.js";
import { Refused } from "./refusal.js";
import type { Outgoing, Wire, WireOwner } from "./wire.js";

/**
 * HTTP with SSE: https://modelcontextprotocol.io/specification/2024-11-05/basic/transports
 *
 * One stream carries all of the server's messages, and the session ends with it. The SDK refuses an endpoint for messages that
 * is on another origin.
 */
export class SseWire implements Wire {
  readonly hasSession = true;
  readonly #owner: WireOwner;
  readonly #transport: SSEClientTransport;
  /** The messages that are being sent, by the body that the SDK makes of each. */
  readonly #sending = new Map<unknown, Outgoing>();
  #opening: Promise<void> | undefined;
  #initializeId: McpMessage["id"];
  /** The SDK's error for a stream keeps only the words of its cause. */
  #cause: unknown;

  constructor(owner: WireOwner) {
    this.#owner = owner;
    this.#transport = new SSEClientTransport(owner.url, { fetch: (url, init) => this.#fetch(url, init) });
    this.#transport.onmessage = (received) => {
      const { id, result } = received as McpMessage;
      const version = id === this.#initializeId ? result?.protocolVersion : undefined;
      if (typeof version === "string") this.#transport.setProtocolVersion(version);
      owner.receive(received);
    };
  }

  open(): Promise<void> {
    this.#opening ??= this.#transport.start().then(
      () => {
        // The SDK would connect again, and so start a new session that was never initialized.
        this.#transport.onerror = (error) => error instanceof SseError && this.#owner.lose();
      },
      (error: unknown) => {
        this.close();
        throw this.#cause ?? error;
      },
    );
    return this.#opening;
  }

  async send(outgoing: Outgoing): Promise<void> {
    const { message } = outgoing;
    const body = JSON.stringify(message);
    await this.open();
    if (message.method === "initialize") this.#initializeId = message.id;
    this.#sending.set(body, outgoing);
    await this.#transport.send(message as JSONRPCMessage).finally(() => this.#sending.delete(body));
  }

  async terminate(): Promise<void> {
    this.close();
  }

  close(): void {
    // The event source sets its timer to reconnect after it has reported an error, so it is closed after that.
    queueMicrotask(() => this.#transport.close());
  }

  async #fetch(url: string | URL, init: RequestInit | undefined): Promise<Response> {
    if (init?.method === "POST") return this.#owner.fetch(url, init, this.#sending.get(init.body));
    try {
      const response = await this.#owner.fetch(url, { ...init, method: "GET" });
      if (!response.ok) throw new Refused(response.status, await response.text());
      return response;
    } catch (error) {
      this.#cause = error;
      throw error;
    }
  }
}
