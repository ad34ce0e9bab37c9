import { once } from "node:events";
import { type AddressInfo, createServer, type Server, Socket, type TcpSocketConnectOpts } from "node:net";
import { type Duplex, pipeline } from "node:stream";

/*
 * Makes every TCP connection of a Node program go through the jail's proxy, whatever library opens it. TLS starts as soon as
 * a socket connects, so the proxy's own exchange cannot happen on that socket. The tunnel is therefore opened apart, and the
 * socket connects to a loopback port that is joined to it. This only helps a program: the jail's network is the boundary.
 */

type Connect = Socket["connect"];

/** The jail has its own loopback, where each granted loopback origin has a port. */
const LOCAL = /^(?:localhost|127\.[\d.]+|0\.0\.0\.0|::1?|::ffff:127\.[\d.]+)$/i;

const BUSY_MS = 10_000;

/** `net.connect` passes its arguments as one array, and a program may pass options, or a port and a host. */
function argumentsOf(given: unknown[]): [Partial<TcpSocketConnectOpts> & { path?: string }, unknown] {
  const args = Array.isArray(given[0]) ? given[0] : given;
  const [first, second] = args;
  const positional = { port: Number(first), host: typeof second === "string" ? second : undefined };
  return [typeof first === "object" && first !== null ? first : positional, args.at(-1)];
}

async function openTunnel({ hostname, port, username, password }: URL, target: string): Promise<Duplex> {
  const { request }: typeof import("node:http") = require("node:http");
  const login = password && { "proxy-authorization": `Basic ${btoa(`${username}:${password}`)}` };
  const options = { host: hostname, port, method: "CONNECT", path: target, headers: { host: target, ...login } };
  const createConnection = () => new Socket({ allowHalfOpen: true }).connect(Number(port), hostname);
  const [{ statusCode }, tunnel, head] = await once(request({ ...options, createConnection }).end(), "connect");
  tunnel.unshift(head);
  if (statusCode === 200) return tunnel;
  tunnel.destroy();
  const why = statusCode === 403 ? "Skillcell's jail has no permission for it" : "it cannot be reached";
  throw Object.assign(new Error(`connect ECONNREFUSED ${target}: ${why}`), { code: "ECONNREFUSED" });
}

/**
 * A jail on macOS shares the host's loopback, and may use only the proxy's port number there. The proxy has that port on
 * 127.0.0.1, so tunnels take it on ::1, one after another. Each needs it only until its socket has connected.
 */
async function listenBeside(server: Server, proxyPort: number): Promise<void> {
  for (const until = performance.now() + BUSY_MS; ; await new Promise((resolve) => setTimeout(resolve, 2))) {
    try {
      return void (await once(server.listen({ port: proxyPort, host: "::1", exclusive: true }), "listening"));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EADDRINUSE" || performance.now() > until) throw error;
    }
  }
}

/** Returns a loopback address that joins `socket`, and no other, to the tunnel. */
async function addressFor(socket: Socket, tunnel: Duplex, onlyPort: number | undefined): Promise<TcpSocketConnectOpts> {
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (near) => {
    if (near.remotePort !== socket.localPort) return void near.destroy();
    server.close();
    // Only the program's own socket decides whether the program stays alive.
    for (const each of [near, tunnel as Socket]) each.unref();
    pipeline(near, tunnel, (error) => error && near.destroy());
    pipeline(tunnel, near, (error) => error && tunnel.destroy());
  });
  socket.once("close", () => server.listening && server.close() && tunnel.destroy());
  if (onlyPort) await listenBeside(server, onlyPort);
  else await once(server.listen({ port: 0, host: "127.0.0.1", exclusive: true }), "listening");
  server.unref();
  const { address: host, port } = server.address() as AddressInfo;
  if (socket.destroyed) server.close();
  return { host, port, family: onlyPort ? 6 : 4 };
}

/** Returns a replacement for `Socket.prototype.connect`. With `isLoopbackShared`, only the proxy is reached directly. */
export function connectingThrough(proxy: string, connect: Connect, isLoopbackShared = false): Connect {
  return function (this: Socket, ...given: unknown[]): Socket {
    const [options, listener] = argumentsOf(given);
    const { host, port, path } = options;
    const proxyPort = isLoopbackShared && URL.canParse(proxy) ? Number(new URL(proxy).port) : undefined;
    const isOwn = host && LOCAL.test(host) && (!proxyPort || Number(port) === proxyPort);
    const isDirect = path || !host || !port || isOwn || !URL.canParse(proxy);
    // A program may have set a proxy of its own.
    if (isDirect || !LOCAL.test(new URL(proxy).hostname)) return Reflect.apply(connect, this, given);
    if (typeof listener === "function") this.once("connect", listener as () => void);
    // While this is set, a socket holds back what is written to it.
    Object.assign(this, { connecting: true });
    const target = `${host.includes(":") ? `[${host}]` : host}:${port}`;
    openTunnel(new URL(proxy), target)
      .then(async (tunnel) => {
        const near = await addressFor(
          this,
          tunnel.on("error", () => tunnel.destroy()),
          proxyPort,
        );
        if (this.destroyed) tunnel.destroy();
        else Reflect.apply(connect, this, [{ ...options, ...near }]);
      })
      .catch((error: Error) => this.destroy(error));
    return this;
  };
}
