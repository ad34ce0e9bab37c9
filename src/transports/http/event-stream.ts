import type { ServerResponse } from "node:http";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { MB } from "../../contract/units.js";

const BEAT_MS = 15_000;
/** A client that has fallen this far behind misses logs, but not the result. */
const MAX_UNSENT = 4 * MB;

export type Send = (type: string, data: unknown) => void;

/** Answers with server-sent events, until `tell` has ended. */
export async function eventStream(outgoing: ServerResponse, tell: (send: Send) => Promise<void>): Promise<Response> {
  outgoing
    .writeHead(200, { "content-type": "text/event-stream", "cache-control": "no-store", "x-accel-buffering": "no" })
    .flushHeaders();
  const send: Send = (type, data) => {
    if (!outgoing.closed && (type === "result" || outgoing.writableLength < MAX_UNSENT))
      outgoing.write(`event: ${type}\ndata: ${JSON.stringify(data)}\n\n`);
  };
  const beat = setInterval(() => outgoing.write(":\n\n"), BEAT_MS);
  outgoing.on("close", () => clearInterval(beat));
  await tell(send).finally(() => {
    clearInterval(beat);
    outgoing.end();
  });
  return RESPONSE_ALREADY_SENT;
}
