import type { JsonSchema } from "./contract.js";
import { isRecord, tryParse } from "./json.js";
import { nameProblem } from "./reference.js";

/* The parts of MCP that Skillcell itself reads: https://modelcontextprotocol.io/specification */

export type RequestId = string | number;
export type Fields = Record<string, unknown>;

/** A JSON-RPC request, notification or response. */
export interface McpMessage {
  jsonrpc: "2.0";
  id?: RequestId | null;
  method?: string;
  params?: Fields;
  result?: Fields;
  error?: { code: number; message: string; data?: unknown };
}

export type McpRequest = McpMessage & { id: RequestId; method: string };

export function isRequest(message: McpMessage): message is McpRequest {
  return message.method !== undefined && message.id !== undefined && message.id !== null;
}

/** Returns `undefined` unless the value is exactly one kind of message, so that no peer can take it for another kind. */
export function asMessage(value: unknown): McpMessage | undefined {
  if (!isRecord(value) || value.jsonrpc !== "2.0") return undefined;
  const { id = null, method, params = {}, result, error } = value;
  const hasId = id === null || typeof id === "string" || typeof id === "number";
  const isCall = typeof method === "string" && isRecord(params ?? {}) && !result && !error;
  const isAnswer = method === undefined && isRecord(result) !== isRecord(error);
  return hasId && (isCall || isAnswer) ? (value as unknown as McpMessage) : undefined;
}

export const parseMessage = (line: string): McpMessage | undefined => asMessage(tryParse(line));

export interface ToolDefinition {
  name: string;
  title?: unknown;
  description?: string;
  inputSchema: JsonSchema;
  outputSchema?: JsonSchema;
  annotations?: unknown;
}

/** A tool, with the hash of its name, description and schemas, which is what a manifest's `pin` holds. */
export type PinnedTool = ToolDefinition & { pin: string };

export function slugOf(text: string): string {
  const words = text
    .normalize("NFC")
    .slice(0, 100)
    .match(/[\p{L}\p{M}\p{N}_]+/gu);
  return words?.join("-") ?? "tool";
}

/** The name of a tool or a server, as that of an action or a skill. */
export const asName = (text: string): string => (nameProblem(text) ? slugOf(text) : text);

/** `{{ env.NAME }}` in a server's command or headers. */
export const VARIABLE_TEMPLATE = /\{\{\s*env\.(\w+)\s*\}\}/g;

/** A variable that is not set is empty, as in a shell. */
export function fillVariables(text: string, env: Record<string, string>): string {
  return text.replace(VARIABLE_TEMPLATE, (_template, name: string) => (Object.hasOwn(env, name) && env[name]) || "");
}
