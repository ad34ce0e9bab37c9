import type { Cancellation } from "../../contract/cancellation.js";
import type { McpMessage } from "../../contract/mcp.js";
import type { Supervisor } from "../../sandbox/jail/supervision.js";

/*
 * An MCP server is reached in two ways:
 *
 * - As a skill's actions. `tool.ts` calls one tool through the SDK's client, and turns the answer into an output.
 * - Through `skillcell mcp <name>`. The relay in `transports/mcp/relay/` sends its client's messages over a `ServerLink`.
 *
 * `in-jail.ts` runs a server that is a command, and `url.ts` reaches one over HTTP. Both ways, `tool-screen.ts` holds the
 * tools to their pins.
 */

/** A connection to a server that carries messages as they are. It lasts from call to call. */
export interface ServerLink {
  /**
   * `line` is the message as JSON. The client's own text is passed where possible, so that no number is rounded. If a
   * request alone fails, such as by an HTTP status, `waiter` is cancelled with the reason.
   */
  send(message: McpMessage, line: string, waiter?: Cancellation): void;
  onMessage: ((message: McpMessage, line: string) => void) | undefined;
  /** Gets what a program prints beside its messages. */
  onText?: ((text: string) => void) | undefined;
  /** Settles once the server or the connection has ended. */
  readonly gone: Promise<unknown>;
  /** Notes, in the call's record, what a jail probably refused, from the error that the server gave. */
  explain?(errorText: string, call: Supervisor): void;
  /** Lets the server save its work and end. */
  close(): Promise<void>;
}

/** What all the calls of one client connection share. */
export interface Connection {
  /** Whether a server that writes files is left running between calls. */
  keepsRunning: boolean;
  /** Starts a short routine call, for a server that acts by itself. It settles once that call runs, or has failed. */
  wake(): Promise<unknown>;
  /** Where the runner keeps the server. */
  server?: { readonly isAlive: boolean; readonly isPaused: boolean; kill(): void };
}

/** One request of a client, as a call. */
export interface Relayed<Call> {
  /** What the call is recorded as, after the skill's name: a tool's name, or the method. */
  name: string;
  /** Set for `tools/call`. */
  tool?: string;
  isRoutine: boolean;
  connection: Connection;
  /** Called once the call is authorized, before a server is started. `key` changes with the server's code and grant. */
  beforeStart?(key: string): void;
  /** Does the call's work. Its value is recorded as the output. */
  exchange(link: ServerLink, call: Call): Promise<unknown>;
}
