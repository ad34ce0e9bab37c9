import { SkillcellError } from "../../contract/errors.js";
import { isRecord, tryParse } from "../../contract/json.js";
import { checkParams } from "../json-rpc-params.js";
import { structuredError } from "../program-failure.js";
import { type Post, statusError } from "./checked-fetch.js";

/** A server chooses a failure's `type`, never its code. The error code of another Skillcell server becomes the type. */
function failureOf(error: Record<string, unknown>): SkillcellError {
  const data = isRecord(error.data) ? error.data : undefined;
  const type = data?.type ?? (isRecord(data?.details) ? data.details.type : undefined) ?? data?.code;
  const said = {
    message: "The server answered with an error that has no message.",
    ...error,
    data: data ? { ...data, type } : error.data,
  };
  return structuredError({ error: said }) ?? new SkillcellError("skill_failed", "The server answered with an error.");
}

export async function callJsonRpc(post: Post, url: string, method: string, params: unknown): Promise<unknown> {
  checkParams(params);
  const headers = new Headers({ "content-type": "application/json", accept: "application/json" });
  const response = await post(url, headers, JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }));
  const reply = tryParse(await response.text());
  const isReply = isRecord(reply) && reply.jsonrpc === "2.0" && ![429, 503].includes(response.status);
  if (isReply && isRecord(reply.error)) throw failureOf(reply.error);
  if (!response.ok) throw statusError(url, response.status);
  if (isReply && reply.id === 1 && "result" in reply) return reply.result;
  throw new SkillcellError(
    "invalid_output",
    `\`${new URL(url).origin}\` did not answer with the JSON-RPC response to this request.`,
    {
      hint: "`url` names a JSON-RPC 2.0 endpoint. An MCP server goes under `mcp`.",
    },
  );
}
