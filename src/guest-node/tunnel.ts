import { once } from "node:events";
import { type AddressInfo, createServer, Socket, type TcpSocketConnectOpts } from "node:net";
import { type Duplex, pipeline } from "node:stream";

/*
 * Makes every TCP connection of a Node program go through the jail's proxy, whatever library opens it. TLS starts as soon as
 * a socket connects, so the proxy's own exchange cannot happen on that socket. The tunnel is therefore opened apart, and the
 * socket connects to a loopback port that is joined to it. This only helps a program: the jail's network is the boundary.
 */

type Connect = Socket["connect"];

/** The jail has its own loopback, where each granted loopback origin has a port. */
const LOCAL = /^(?:localhost|127\.[\d.]+|0\.0\.0\.0|::1?|::ffff:127\.[\d.]+)$/i;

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

/** Returns a loopback port that joins `socket`, and no other, to the tunnel. */
async function portFor(socket: Socket, tunnel: Duplex): Promise<number> {
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (near) => {
    if (near.remotePort !== socket.localPort) return void near.destroy();
    server.close();
    // Only the program's own socket decides whether the program stays alive.
    for (const each of [near, tunnel as Socket]) each.unref();
    pipeline(near, tunnel, (error) => error && near.destroy());
    pipeline(tunnel, near, (error) => error && tunnel.destroy());
  });
  socket.once("close", () => server.listening && server.close() && tunnel.destroy());
  await once(server.listen({ port: 0, host: "127.0.0.1", exclusive: true }), "listening");
  server.unref();
  return (server.address() as AddressInfo).port;
}

/** Returns a replacement for `Socket.prototype.connect`. */
export function connectingThrough(proxy: string, connect: Connect): Connect {
  return function (this: Socket, ...given: unknown[]): Socket {
    const [options, listener] = argumentsOf(given);
    const { host, port, path } = options;
    const isDirect = path || !host || !port || LOCAL.test(host) || !URL.canParse(proxy);
    // A program may have set a proxy of its own.
    if (isDirect || !LOCAL.test(new URL(proxy).hostname)) return Reflect.apply(connect, this, given);
    if (typeof listener === "function") this.once("connect", listener as () => void);
    // While this is set, a socket holds back what is written to it.
    Object.assign(this, { connecting: true });
    const target = `${host.includes(":") ? `[${host}]` : host}:${port}`;
    openTunnel(new URL(proxy), target)
      .then(async (tunnel) => {
        const near = await portFor(
          this,
          tunnel.on("error", () => tunnel.destroy()),
        );
        if (this.destroyed) tunnel.destroy();
        else Reflect.apply(connect, this, [{ ...options, host: "127.0.0.1", port: near, family: 4 }]);
      })
      .catch((error: Error) => this.destroy(error));
    return this;
  };
}
