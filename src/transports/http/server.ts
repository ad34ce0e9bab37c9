import { once, setMaxListeners } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse, STATUS_CODES } from "node:http";
import { createServer as createSecureServer } from "node:https";
import type { AddressInfo, Socket } from "node:net";
import type { Duplex } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { getRequestListener, type HttpBindings } from "@hono/node-server";
import { messageOf, SkillcellError, systemCode } from "../../contract/errors.js";
import type { Host } from "../../runtime/index.js";
import { fileLimitsOf } from "../../transfer/limits.js";
import { errorAnswer } from "./answers.js";
import { createApp } from "./app.js";
import { busy } from "./body.js";
import type { InjectedHandlers, McpMount, ServerContext } from "./context.js";
import type { ServerSettings } from "./settings.js";
import { StatsThread } from "./stats-thread.js";

/*
 * The HTTP server of `skillcell serve`. A request passes through these parts in order:
 *
 * 1. `guard.ts` refuses a `Host` or an `Origin` that is not allowed, and adds CORS headers.
 * 2. `app.ts` serves the health check and the console's files, authenticates the rest, and picks a route.
 * 3. A module in `routes/` reads the request, and starts a call or reads the history.
 *
 * Permissions, quotas and input are checked by the call path, and not here. This file listens and shuts down.
 */

const MAX_CONNECTIONS = 10_000;
const LAST_BYTES_MS = 2000;

const TIMED_OUT = "ERR_HTTP_REQUEST_TIMEOUT";
const CLIENT_ERRORS: Record<string, number> = {
  [TIMED_OUT]: 408,
  HPE_HEADER_OVERFLOW: 431,
  HPE_CHUNK_EXTENSIONS_OVERFLOW: 413,
};

/** Answers a malformed or late request as Node does for a server that has no listener for `clientError`. */
function refuseConnection(error: Error, socket: Duplex & { _httpMessage?: ServerResponse }): void {
  const status = CLIENT_ERRORS[systemCode(error) ?? ""] ?? 400;
  if (socket.writable && !socket._httpMessage?.headersSent)
    socket.write(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nConnection: close\r\n\r\n`);
  socket.destroy();
}

interface RunningServer {
  url: string;
  /** Takes no more requests, lets the calls under way end, and cancels those that outlast `drainTimeout`. */
  drain(): Promise<void>;
}

export function makeServer(
  { tls, requestTimeout }: ServerSettings,
  listener: (incoming: IncomingMessage, outgoing: ServerResponse) => void,
): Server {
  const headersTimeout = Math.min(10_000, requestTimeout);
  const limits = { requestTimeout, headersTimeout, connectionsCheckingInterval: 500, keepAliveTimeout: 65_000 };
  const server = tls
    ? createSecureServer({ ...limits, ...tls, handshakeTimeout: headersTimeout }, listener)
    : createServer(limits, listener);
  server.maxConnections = MAX_CONNECTIONS;
  // A client that stops reading its response is disconnected. A client that waits for a slow call is not.
  server.setTimeout(requestTimeout, (socket: Socket & { _httpMessage?: ServerResponse }) => {
    if (!socket._httpMessage || socket.writableLength > 0) socket.destroy();
  });
  // `100 Continue` is sent by `readBody`, after the request has passed its checks.
  return server.on("checkContinue", listener);
}

export async function listen(server: Server, { host, port, tls }: ServerSettings): Promise<string> {
  try {
    await once(server.listen(port, host), "listening");
  } catch (error) {
    const isTaken = systemCode(error) === "EADDRINUSE";
    throw new SkillcellError(
      "unavailable",
      `Cannot listen on ${host}:${port}: ${isTaken ? "another program does" : messageOf(error)}.`,
      {
        hint: "Choose another `--port` or `--host`.",
      },
    );
  }
  const shown = /^[0.:]+$/.test(host) ? "localhost" : host.includes(":") ? `[${host}]` : host;
  return `${tls ? "https" : "http"}://${shown}:${(server.address() as AddressInfo).port}`;
}

export async function startServer(
  host: Host,
  settings: ServerSettings,
  handlers: InjectedHandlers,
): Promise<RunningServer> {
  const ending = new AbortController();
  setMaxListeners(0, ending.signal);
  const context: ServerContext = {
    host,
    settings,
    stats: new StatsThread(host.home),
    heldBytes: 0,
    uploads: new Map(),
    arrived: new Map(),
    background: new Set(),
    ending: ending.signal,
  };
  let mcp: Promise<McpMount> | undefined;
  const app = createApp(context, {
    ...handlers,
    mcp() {
      mcp ??= handlers.mcp();
      return mcp;
    },
  });
  const listener = getRequestListener(
    (request, bindings) =>
      server.listening ? app(request, bindings as HttpBindings) : errorAnswer(busy("The server is stopping.")),
    { errorHandler: () => errorAnswer(new SkillcellError("usage", "The request's `Host` or path is malformed.")) },
  );
  const server = makeServer(settings, listener).on("clientError", (error, socket) => {
    // An upload may take longer than `requestTimeout`, and `multipart.ts` watches its progress instead.
    if (systemCode(error) !== TIMED_OUT || !context.uploads.has(socket)) refuseConnection(error, socket);
  });

  host.database.warmUp();
  host.sweeper.watch(fileLimitsOf((await host.setup()).config));

  async function drain(): Promise<void> {
    const closed = once(server.close(), "close");
    (await mcp)?.stop();
    const deadline = Date.now() + settings.drainTimeout;
    const work = () => host.calls.size + context.background.size + context.heldBytes + context.uploads.size;
    while (work() > 0 && Date.now() < deadline) await sleep(20);
    ending.abort();
    host.closing.cancel(
      new SkillcellError("unavailable", "The server stopped. It resumes this run when it next starts."),
    );
    for (const call of host.calls.keys())
      call.cancellation.cancel(busy("The server stopped before this call had ended."));
    await Promise.all([...host.calls.values(), ...context.background]);
    await sleep(20);
    await (await mcp)?.close();
    const sweeping = setInterval(() => server.closeIdleConnections(), 20);
    const cutting = setTimeout(() => server.closeAllConnections(), LAST_BYTES_MS);
    await closed;
    clearInterval(sweeping);
    clearTimeout(cutting);
  }
  return { url: await listen(server, settings), drain };
}
