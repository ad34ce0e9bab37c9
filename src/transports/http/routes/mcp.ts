import { toFailure } from "../../../contract/errors.js";
import { isRecord } from "../../../contract/json.js";
import { parseBody } from "../../../delivery/body.js";
import { json } from "../answers.js";
import { checkRoom, readBody } from "../body.js";
import type { McpMount, RouteContext } from "../context.js";
import { queryOf } from "../query.js";

export async function mcpRoute({ env: context, req }: RouteContext, mount: Promise<McpMount>): Promise<Response> {
  queryOf(context, []);
  const bytes = req.method === "POST" ? await readBody(context) : undefined;
  let body: unknown;
  try {
    body = bytes && parseBody(bytes);
  } catch (error) {
    return json({ jsonrpc: "2.0", id: null, error: { code: -32700, message: toFailure(error).message } }, 400);
  }
  // A cancellation must get through a full queue.
  if ([body].flat().some((message) => isRecord(message) && message.method === "tools/call")) checkRoom(context.server);
  return (await mount).handle(req.raw, context.caller, body);
}
