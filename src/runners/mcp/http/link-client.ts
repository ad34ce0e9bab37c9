import type { Client, JSONRPCMessage, Transport } from "@modelcontextprotocol/client";
import type { Cancellation } from "../../../contract/cancellation.js";
import type { McpMessage } from "../../../contract/mcp.js";
import type { Execution } from "../../runner.js";
import { asCodedError, callTool, newClient, UNTIMED, type WantedTool } from "../tool.js";
import type { HttpLink } from "./http-link.js";

/** The SDK's client on one link. All of a skill's actions share it, since they share the server's state. */
class LinkClient {
  readonly #link: HttpLink;
  /** The running calls, by the `relatedRequestId` that their requests carry. */
  readonly #waiters = new Map<unknown, Cancellation>();
  readonly #client: Promise<Client>;
  #lastId = 0;

  /** The handshake is a part of the first call. If that fails, the link ends. */
  constructor(link: HttpLink, { body }: WantedTool, { cancellation, onlyLists }: Execution) {
    this.#link = link;
    const transport: Transport = {
      start: async () => undefined,
      send: async (message, options) => {
        const waiter =
          "method" in message && "id" in message
            ? (this.#waiters.get(options?.relatedRequestId) ?? cancellation)
            : undefined;
        link.send(message as McpMessage, JSON.stringify(message), waiter);
      },
      close: async () => transport.onclose?.(),
    };
    link.onMessage = (message) => transport.onmessage?.(message as JSONRPCMessage);
    link.gone.then(() => transport.close());
    const client = newClient(body.transport === "sse" ? "legacy" : "auto", onlyLists);
    this.#client = cancellation.race(client.connect(transport, UNTIMED).then(() => client));
    this.#client.catch(() => link.kill());
  }

  async call(wanted: WantedTool, execution: Execution): Promise<unknown> {
    const { cancellation } = execution;
    const relatedRequestId = ++this.#lastId;
    this.#waiters.set(relatedRequestId, cancellation);
    try {
      const options = { ...UNTIMED, relatedRequestId, signal: cancellation.signal };
      return await callTool(await this.#client, wanted, execution, options);
    } catch (error) {
      throw cancellation.reason ?? this.#link.failure ?? asCodedError(error);
    } finally {
      this.#waiters.delete(relatedRequestId);
    }
  }
}

const CLIENTS = new WeakMap<HttpLink, LinkClient>();

export function callLinkTool(link: HttpLink, wanted: WantedTool, execution: Execution): Promise<unknown> {
  const client = CLIENTS.get(link) ?? new LinkClient(link, wanted, execution);
  CLIENTS.set(link, client);
  return client.call(wanted, execution);
}
