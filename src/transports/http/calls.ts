import { SkillcellError } from "../../contract/errors.js";
import type { CallOptions } from "../../runtime/index.js";
import { type Call, createCall } from "../../runtime/index.js";
import type { RequestContext } from "./context.js";

export function callFor(
  { server, caller, account, incoming }: RequestContext,
  skill: string,
  more?: CallOptions,
): Call {
  const traceparent = incoming.headers.traceparent as string | undefined;
  return createCall(server.host, skill, { door: "http", caller, account, park: true, traceparent, ...more });
}

/** Calls `cancel` if the client disconnects before the response has ended. */
export function onDisconnect({ outgoing }: RequestContext, cancel: (reason: SkillcellError) => void): void {
  const left = () => outgoing.writableEnded || cancel(new SkillcellError("cancelled", "The client left."));
  if (outgoing.closed) left();
  else outgoing.on("close", left);
}

export function disconnectSignal(context: RequestContext): AbortSignal {
  const controller = new AbortController();
  onDisconnect(context, (reason) => controller.abort(reason));
  return controller.signal;
}
