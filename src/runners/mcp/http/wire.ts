import type { Cancellation } from "../../../contract/cancellation.js";
import { isRecord } from "../../../contract/json.js";
import type { McpMessage } from "../../../contract/mcp.js";

/** A message on its way to the server. */
export interface Outgoing {
  message: McpMessage;
  line: string;
  waiter?: Cancellation;
  /** Stops reading the response to this message. */
  stop?(): void;
}

/** One of the SDK's two HTTP transports, as a link uses it. */
export interface Wire {
  /** Whether the server may keep state for this connection. */
  readonly hasSession: boolean;
  /** Settles once the server has taken the message, which may be before it answers. */
  send(outgoing: Outgoing): Promise<void>;
  /** Tells the server that the session is over. */
  terminate(): Promise<void>;
  close(): void;
}

/** What a wire gets from its link. */
export interface WireOwner {
  url: URL;
  /** Whether to keep a stream open for the messages that answer no request. */
  listens: boolean;
  /** A POST that the server refuses throws a `Refused`. */
  fetch(url: string | URL, init: RequestInit | undefined, outgoing?: Outgoing): Promise<Response>;
  receive(message: unknown): void;
  /** Fails the request, unless it has been answered. */
  unanswered(outgoing: Outgoing, cause?: unknown): void;
  /** Ends the link, because its only stream has ended. */
  lose(cause?: unknown): void;
}

/** From the 2026-07-28 revision, each request names its revision, and there is no session. */
export function revisionOf({ params }: McpMessage): string | undefined {
  const revision = isRecord(params?._meta) ? params._meta["io.modelcontextprotocol/protocolVersion"] : undefined;
  return typeof revision === "string" ? revision : undefined;
}
