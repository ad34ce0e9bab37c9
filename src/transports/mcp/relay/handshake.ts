import type { Cancellation } from "../../../contract/cancellation.js";
import { SkillcellError } from "../../../contract/errors.js";
import type { McpMessage } from "../../../contract/mcp.js";
import type { ServerSession } from "./session.js";

/**
 * The messages with which a client has set its connection up. A new copy of the server gets them again, so that the client
 * need not reconnect.
 */
export class Handshake {
  readonly #messages = new Map<string, McpMessage>();

  /** Call this for each notification, and for each request that succeeded. */
  note(message: McpMessage): void {
    const { method, params } = message;
    if (method === "initialize") this.#messages.clear();
    if (method === "initialize" || method === "notifications/initialized" || method === "logging/setLevel")
      this.#messages.set(method, message);
    else if (method === "resources/subscribe") this.#messages.set(` ${params?.uri}`, message);
    else if (method === "resources/unsubscribe") this.#messages.delete(` ${params?.uri}`);
  }

  async replay(session: ServerSession, cancellation: Cancellation): Promise<void> {
    for (const message of [...this.#messages.values()]) {
      const { id, method = "", params } = message;
      if (id === undefined) {
        session.send(message);
        continue;
      }
      const { error } = await session.request(method, params, cancellation);
      if (error && method === "initialize")
        throw new SkillcellError("unavailable", `The server refused the connection: ${error.message}`);
    }
  }
}
