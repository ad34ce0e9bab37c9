import { StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import type { RemoteBody } from "../../contract/contract.js";
import { SkillcellError } from "../../contract/errors.js";
import type { Execution } from "../runner.js";
import { type Post, statusError } from "./checked-fetch.js";
import { asCodedError, callTool, newClient, UNTIMED } from "./mcp-tool.js";

/** One connection for each call, so that no session outlives a grant. */
export async function callMcpByUrl(post: Post, url: string, body: RemoteBody, execution: Execution): Promise<unknown> {
  let refusal: SkillcellError | undefined;
  async function fetch(target: string | URL, { method, headers, body: text }: RequestInit = {}): Promise<Response> {
    // The stream of a server's own messages is of no use to one call.
    if (method === "GET") return new Response(null, { status: 405 });
    try {
      const response = await post(String(target), new Headers(headers), text as string | undefined, method);
      refusal = response.ok || response.status === 400 ? undefined : statusError(url, response.status);
      return response;
    } catch (error) {
      if (error instanceof SkillcellError) refusal = error;
      throw error;
    }
  }
  const [client, transport] = [newClient("auto"), new StreamableHTTPClientTransport(new URL(url), { fetch })];
  try {
    await client.connect(transport, { ...UNTIMED, signal: execution.cancellation.signal });
    return await callTool(client, body, execution);
  } catch (error) {
    throw error instanceof SkillcellError ? error : (refusal ?? asCodedError(error));
  } finally {
    // A session that cannot be ended is the server's to expire.
    await Promise.allSettled([transport.terminateSession()]);
    await client.close();
  }
}
