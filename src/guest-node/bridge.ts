import { closeSync, openSync, writeSync } from "node:fs";
import { createServer as createHttpServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import { connect, createServer, type Server, type Socket } from "node:net";
import type { Duplex } from "node:stream";

/*
 * Runs within a jail, and carries connections from the jail's own loopback to the host's proxy, which checks each one.
 * A request for a loopback address goes first to the jail's own, so that a program can reach a server that it started.
 */

interface Listener {
  address: string;
  port: number;
  /** Set for a client that cannot use a proxy. The bridge then requests a tunnel to this host for it. */
  host?: string;
}

/** The descriptors are those of the listeners, where they were opened before this process started. */
const [socketPath = "", given = "[]", ...descriptors] = process.argv.slice(2);
const listeners: Listener[] = JSON.parse(given);

function join(client: Duplex, other: Socket): void {
  client.on("error", () => other.destroy()).on("close", () => other.destroySoon());
  other.on("error", () => client.destroy()).on("close", () => (client as Socket).destroySoon());
  client.pipe(other).pipe(client);
}

const toProxy = (): Socket => connect({ path: socketPath, allowHalfOpen: true });
const tunnelRequest = (target: string): string => `CONNECT ${target} HTTP/1.1\r\nHost: ${target}\r\n\r\n`;

/**
 * Connects to a server inside the jail. Returns undefined unless the address is loopback and the program listens there.
 */
async function toOwnServer(hostname: string, port: number): Promise<Socket | undefined> {
  const isName = /(?:^|\.)localhost$/.test(hostname);
  const isLoopback = isName || /^(?:127\.[\d.]+|0\.0\.0\.0|\[::1?\])$/.test(hostname);
  if (!isLoopback || listeners.some((each) => each.port === port)) return undefined;
  for (const host of isName ? ["127.0.0.1", "::1"] : [hostname.replace(/[[\]]/g, "")]) {
    const socket = connect({ host, port, allowHalfOpen: true, noDelay: true });
    const isOpen = await new Promise((settle) =>
      socket.on("connect", () => settle(true)).on("error", () => settle(false)),
    );
    if (isOpen) return socket;
  }
  return undefined;
}

const urlOf = (text: string): URL | undefined => (URL.canParse(text) ? new URL(text) : undefined);

async function forward(asked: IncomingMessage, response: ServerResponse): Promise<void> {
  const url = urlOf(asked.url ?? "");
  const own = url?.protocol === "http:" ? await toOwnServer(url.hostname, Number(url.port || 80)) : undefined;
  const path = own ? (asked.url?.replace(/^http:\/\/[^/?]*\/?/i, "/") ?? "/") : asked.url;
  const onward = request({
    method: asked.method,
    path,
    headers: asked.headers,
    createConnection: () => own ?? toProxy(),
  });
  response.on("close", () => onward.destroy());
  onward.on("error", () => asked.socket.resetAndDestroy());
  onward.on("response", (answer) => {
    response.sendDate = false;
    response.writeHead(answer.statusCode ?? 502, answer.statusMessage, answer.rawHeaders).flushHeaders();
    answer.on("error", () => response.destroy()).pipe(response);
  });
  asked.pipe(onward);
}

async function tunnel(asked: IncomingMessage, client: Duplex, head: Buffer): Promise<void> {
  client.on("error", () => client.destroy());
  const target = asked.url ?? "";
  const url = urlOf(`tcp://${target}`);
  const own = url && (await toOwnServer(url.hostname, Number(url.port)));
  const other = own ?? toProxy();
  if (own) client.write("HTTP/1.1 200 Connected\r\n\r\n");
  else other.write(tunnelRequest(target));
  other.write(head);
  join(client, other);
}

function tunnelFor(target: string, client: Socket): void {
  const proxy = toProxy().on("error", () => client.destroy());
  let head = "";
  function readHead(): void {
    for (let byte: Buffer | null = proxy.read(1); byte; byte = proxy.read(1)) {
      head += byte.toString("latin1");
      if (!head.endsWith("\r\n\r\n")) continue;
      proxy.off("readable", readHead).off("end", refuse);
      if (head.startsWith("HTTP/1.1 200")) join(client, proxy);
      else refuse();
      return;
    }
  }
  function refuse(): void {
    proxy.destroy();
    if (!client.destroyed) client.resetAndDestroy();
  }
  client.on("error", () => proxy.destroy());
  proxy.on("readable", readHead).on("end", refuse).write(tunnelRequest(target));
}

function listen({ address, port, host }: Listener, at: number): Promise<void> {
  const server: Server =
    host === undefined
      ? createHttpServer({ requestTimeout: 0 }, forward).on("connect", tunnel)
      : createServer({ allowHalfOpen: true, noDelay: true }, (client) => tunnelFor(`${host}:${port}`, client));
  const place = descriptors.length > 0 ? { fd: Number(descriptors[at]) } : { host: address, port };
  return new Promise((resolve) => server.listen(place, resolve));
}

// One malformed request must not take the network from the rest of the call.
process.on("unhandledRejection", () => undefined);
Promise.all(listeners.map(listen)).then(() => {
  writeSync(1, "listening");
  closeSync(1);
  // Descriptor 1 is filled again, so that no socket is given the number of standard output.
  openSync("/dev/null", "w");
});
