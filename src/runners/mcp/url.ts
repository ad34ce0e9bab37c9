import { isJSONRPCRequest, ProtocolErrorCode, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { SkillcellError } from "../../contract/errors.js";
import { type Post, statusError } from "../remote/checked-fetch.js";
import type { Execution } from "../runner.js";
import { asCodedError, callTool, newClient, UNTIMED, type WantedTool } from "./tool.js";

/**
 * Fails a request whose stream ends without a response, because the client would wait forever. If a response did
 * arrive, the client ignores the extra error.
 */
class AnsweringTransport extends StreamableHTTPClientTransport {
  override send(...[message, options]: Parameters<StreamableHTTPClientTransport["send"]>): Promise<void> {
    if (!isJSONRPCRequest(message) || !message.method.startsWith("tools/")) return super.send(message, options);
    const onRequestStreamEnd = () => {
      const data = new SkillcellError("unavailable", "The MCP server ended its response before it had answered.", {
        hint: "The tool may have run. Check the server, and the timeout of any proxy before it.",
      });
      const error = { code: ProtocolErrorCode.InternalError, message: data.message, data };
      this.onmessage?.({ jsonrpc: "2.0", id: message.id, error });
    };
    return super.send(message, { ...options, onRequestStreamEnd });
  }
}

/** One connection for each call, so that no session outlives a grant. */
export async function callMcpByUrl(
  post: Post,
  url: string,
  wanted: WantedTool,
  execution: Execution,
): Promise<unknown> {
  let refusal: SkillcellError | undefined;
  async function fetch(target: string | URL, { method, headers, body: text }: RequestInit = {}): Promise<Response> {
    // One call has no use for the server's notification stream, so a GET is allowed only to resume a response.
    if (method === "GET" && !new Headers(headers).has("last-event-id")) return new Response(null, { status: 405 });
    try {
      const response = await post(String(target), new Headers(headers), text as string | undefined, method);
      refusal = response.ok || response.status === 400 ? undefined : statusError(url, response.status);
      return response;
    } catch (error) {
      if (error instanceof SkillcellError) refusal = error;
      throw error;
    }
  }
  const [client, transport] = [newClient("auto", execution.onlyLists), new AnsweringTransport(new URL(url), { fetch })];
  try {
    await client.connect(transport, { ...UNTIMED, signal: execution.cancellation.signal });
    return await callTool(client, wanted, execution);
  } catch (error) {
    throw error instanceof SkillcellError ? error : (refusal ?? asCodedError(error));
  } finally {
    // If the session cannot be ended, the server expires it.
    await Promise.allSettled([transport.terminateSession()]);
    await client.close();
  }
}
