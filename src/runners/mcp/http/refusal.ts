import { METHOD_NOT_FOUND } from "@modelcontextprotocol/client";
import { isRequest, type McpMessage, parseMessage } from "../../../contract/mcp.js";

/** With these statuses, a server refuses the user, whatever the request is. */
const ABOUT_THE_USER = [401, 403, 429];

/** A response whose status is not one of success. */
export class Refused extends Error {
  readonly status: number;
  readonly text: string;

  constructor(status: number, text: string) {
    super(`status ${status}`);
    this.status = status;
    this.text = text;
  }
}

export function errorFor({ id }: McpMessage, code: number, message: string): McpMessage {
  return { jsonrpc: "2.0", id, error: { code, message } };
}

/** The JSON-RPC error that a refusal amounts to, if the server has refused only this request. */
export function answerIn({ status, text }: Refused, request: McpMessage): McpMessage | undefined {
  if (!isRequest(request) || status >= 500 || ABOUT_THE_USER.includes(status)) return undefined;
  const answer = parseMessage(text);
  if (answer?.error && answer.id === request.id) return answer;
  // This answer makes a client of the 2026-07-28 revision go on with `initialize`.
  return request.method === "server/discover" ? errorFor(request, METHOD_NOT_FOUND, "Method not found") : undefined;
}

/** The specification says 404 for a session that has ended. Many servers say 400, and mention the session. */
export function showsExpiry({ status, text }: Refused, isAnswer: boolean): boolean {
  return /session/i.test(text) ? status === 404 || status === 400 : status === 404 && !isAnswer;
}
