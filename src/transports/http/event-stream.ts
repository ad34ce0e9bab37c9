import { streamSSE } from "hono/streaming";
import { messageOf } from "../../contract/errors.js";
import { MB } from "../../contract/units.js";
import type { RouteContext } from "./context.js";

/** A comment is sent this often, so that a proxy does not close a quiet stream. */
const HEARTBEAT_MS = 15_000;
/** A client that has fallen this far behind misses events, so that it cannot fill the server's memory. It still gets the result. */
const MAX_UNSENT = 4 * MB;

export type Send = (type: string, data: unknown) => void;

/** Responds with the server-sent events that `produce` sends, and ends the stream when `produce` settles. */
export function eventStream(route: RouteContext, produce: (send: Send) => Promise<void>): Response {
  const { outgoing, server } = route.env;
  const response = streamSSE(route, async (stream) => {
    let unsent = 0;
    let lastWrite: Promise<void> | undefined;
    const send: Send = (event, value) => {
      if (outgoing.closed || (event !== "result" && unsent >= MAX_UNSENT)) return;
      const data = JSON.stringify(value);
      unsent += data.length;
      lastWrite = stream.writeSSE({ event, data }).then(() => {
        unsent -= data.length;
      });
    };
    const heartbeat = setInterval(() => stream.write(":\n\n"), HEARTBEAT_MS);
    // Nothing reads the stream of a HEAD request, so only this abort releases its writes.
    outgoing.on("close", () => stream.abort());
    await produce(send).catch((error: unknown) => server.host.history.onError(messageOf(error)));
    clearInterval(heartbeat);
    await lastWrite;
  });
  response.headers.set("cache-control", "no-store");
  response.headers.set("x-accel-buffering", "no");
  // Hono's values for these assume an HTTP/1.1 client that keeps its connection. Node chooses them from the request.
  response.headers.delete("transfer-encoding");
  response.headers.delete("connection");
  return response;
}
