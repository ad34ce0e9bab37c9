import { isRecord } from "../../../contract/json.js";
import type { Fields, McpMessage, McpRequest, RequestId } from "../../../contract/mcp.js";
import type { Result } from "../../../contract/result.js";
import { failureText } from "../../../inspect/failure-text.js";
import { remarksOn } from "../../../inspect/refusals.js";
import type { Received } from "./session.js";

/* What the relay tells its client in its own words. */

export const RPC_ERRORS = { parse: -32700, invalidRequest: -32600, internal: -32603, refused: -1 };
const RESERVED = "io.modelcontextprotocol/";

/** From the 2026-07-28 revision, each request carries the client's version and capabilities. */
export function envelopeOf({ params }: McpRequest): Fields | undefined {
  const meta = isRecord(params?._meta) ? params._meta : {};
  const keys = ["protocolVersion", "clientInfo", "clientCapabilities"].map((name) => RESERVED + name);
  return `${RESERVED}protocolVersion` in meta ? Object.fromEntries(keys.map((key) => [key, meta[key]])) : undefined;
}

export function errorAnswer(id: RequestId | null, code: number, message: string): McpMessage {
  return { jsonrpc: "2.0", id, error: { code, message } };
}

function textsOf(result: Fields | undefined): string[] {
  const blocks: unknown[] = Array.isArray(result?.content) ? result.content : [];
  return blocks.flatMap((block) => (isRecord(block) && typeof block.text === "string" ? [block.text] : []));
}

/** The words of an answer that reports a failure. */
export function errorTextOf({ result, error }: McpMessage): string | undefined {
  return error ? String(error.message) : result?.isError === true ? textsOf(result).join("\n") : undefined;
}

/** Many tools report a failed write as ordinary text. */
export function failedWriteIn({ message, line }: Received): string | undefined {
  return line.length < 4000 && /EROFS|Read-only file system/.test(line)
    ? textsOf(message.result).join("\n")
    : undefined;
}

/** A model reads a tool's result, and often not a protocol error. So a failed `tools/call` is answered with a result. */
function failureAnswer(request: McpRequest, text: string): McpMessage {
  if (request.method !== "tools/call") return errorAnswer(request.id, RPC_ERRORS.internal, text);
  const result = { content: [{ type: "text", text }], isError: true, resultType: envelopeOf(request) && "complete" };
  return { jsonrpc: "2.0", id: request.id, result };
}

function withRemark(response: McpMessage, remark: string): McpMessage {
  const { result, error } = response;
  if (error) return { ...response, error: { ...error, message: `${error.message}\n${remark}` } };
  if (!Array.isArray(result?.content)) return response;
  return { ...response, result: { ...result, content: [...result.content, { type: "text", text: remark }] } };
}

/**
 * The answer to a request once its call has ended. That is the server's own response, unless Skillcell failed the call.
 * Either way it says what was refused, what is held, and whether the server lost its state.
 */
export function answerFor(request: McpRequest, response: McpMessage | undefined, result: Result): McpMessage {
  const isServers =
    response && (result.ok || (result.error.code === "skill_failed" && errorTextOf(response) !== undefined));
  const answer = isServers ? response : failureAnswer(request, result.ok ? "" : failureText(result.error));
  const held = isServers && !result.ok && result.error.details.held !== undefined && result.error.hint;
  const remark = [held, remarksOn(result.run)].filter(Boolean).join("\n");
  return remark === "" ? answer : withRemark(answer, remark);
}
