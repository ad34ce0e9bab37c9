import { once } from "node:events";
import {
  type IncomingMessage,
  type OutgoingHttpHeaders,
  request as plainRequest,
  type RequestOptions,
  type ServerResponse,
} from "node:http";
import { request as secureRequest } from "node:https";
import { connect, type Socket } from "node:net";
import { pipeline } from "node:stream/promises";
import { getProxyForUrl } from "proxy-from-env";
import { SkillcellError } from "../../../contract/errors.js";
import { bareHost, originOf, portOf } from "../../../contract/origin.js";
import { pinnedLookup, type Route } from "./route.js";

const HOP_BY_HOP = /^(?:connection|keep-alive|proxy-.*|te|upgrade)$/;

function endToEnd(headers: IncomingMessage["headers"]): OutgoingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.test(name)));
}

function throughUsersProxy(proxy: URL, options: RequestOptions): ReturnType<typeof plainRequest> {
  const login =
    proxy.username && Buffer.from(decodeURIComponent(`${proxy.username}:${proxy.password}`)).toString("base64");
  const headers = { ...options.headers, ...(login && { "proxy-authorization": `Basic ${login}` }) };
  const send = proxy.protocol === "https:" ? secureRequest : plainRequest;
  return send({
    ...options,
    host: bareHost(proxy.hostname),
    servername: bareHost(proxy.hostname),
    port: proxy.port,
    headers,
    agent: false,
  } as RequestOptions);
}

function usersProxy({ url }: Route): URL | undefined {
  const proxy = url.protocol === "tcp:" ? "" : getProxyForUrl(url.href);
  return proxy ? new URL(proxy) : undefined;
}

export async function openTunnel(route: Route): Promise<Socket> {
  const { url, addresses, signal } = route;
  const port = Number(portOf(originOf(url)));
  const proxy = usersProxy(route);
  if (!proxy) {
    const options = { host: bareHost(url.hostname), port, lookup: pinnedLookup(url.hostname, addresses), signal };
    const socket = connect({ ...options, allowHalfOpen: true, noDelay: true, autoSelectFamily: true }).unref();
    await once(socket, "connect");
    return socket;
  }
  const path = `${url.hostname}:${port}`;
  const asking = throughUsersProxy(proxy, { method: "CONNECT", path, headers: { host: path }, signal }).end();
  const [answer, socket, head] = (await once(asking, "connect")) as [IncomingMessage, Socket, Buffer];
  signal?.addEventListener("abort", () => socket.destroy());
  socket.unshift(head);
  if (answer.statusCode === 200) return socket;
  socket.destroy();
  throw new SkillcellError("unavailable", `The proxy answered ${answer.statusCode}.`);
}

/** The `Host` header is the checked URL's, whatever the program sent. */
export async function forwardRequest(route: Route, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const { url, addresses, signal } = route;
  const options = { method: request.method, headers: { ...endToEnd(request.headers), host: url.host }, signal };
  const proxy = usersProxy(route);
  const send = url.protocol === "https:" ? secureRequest : plainRequest;
  const onward = proxy
    ? throughUsersProxy(proxy, { ...options, path: url.href })
    : send(url, { ...options, lookup: pinnedLookup(url.hostname, addresses), agent: false });
  response.on("close", () => onward.destroy());
  request.pipe(onward).on("error", () => response.headersSent && response.destroy());
  const [answer] = (await once(onward, "response")) as [IncomingMessage];
  const { "transfer-encoding": _framing, ...headers } = endToEnd(answer.headers);
  await pipeline(answer, response.writeHead(answer.statusCode ?? 502, answer.statusMessage, headers));
}
