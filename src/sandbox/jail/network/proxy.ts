import { randomBytes } from "node:crypto";
import type { Server as HttpServer, IncomingMessage, ServerResponse } from "node:http";
import { type AddressInfo, createServer, type Server, type Socket } from "node:net";
import { join } from "node:path";
import { type Duplex, pipeline } from "node:stream";
import { SkillcellError, toFailure } from "../../../contract/errors.js";
import { isWildcard, LOOPBACK, type OriginPattern } from "../../../contract/origin.js";
import { originIn } from "../../../policy/coverage.js";
import { type Grant, NotGranted } from "../../../policy/grant.js";
import type { JailSpec } from "../backends/backend.js";
import type { CannedResponse, Route } from "./route.js";

const MAX_CONNECTIONS = 256;
/** Chromium and git send a password only when they are asked for it. */
const CHALLENGE =
  'HTTP/1.1 407 Password\r\nProxy-Authenticate: Basic realm="jail"\r\nConnection: close\r\nContent-Length: 0\r\n\r\n';

/**
 * Passes a connection to the running call, which checks it like any other effect. A dry run or a test returns a canned
 * response.
 */
export type Gate = (
  args: { url: string } | { host: string; port: string },
  method: string,
) => Promise<Route | CannedResponse>;

/** A jail's only way out. It passes each request and each tunnel that the gate lets through. */
export class JailProxy {
  /** One for each call that is running, oldest first. Between calls nothing passes. */
  readonly gates: Gate[] = [];
  /** For a program that works between calls: starts a call for it. It settles once that call runs, or has failed. */
  wake: (() => Promise<unknown>) | undefined;
  readonly #server: Server;
  readonly #sockets = new Set<Duplex>();
  readonly #clients = new Set<Socket>();
  #closed = { sent: 0, received: 0 };
  #password = "";
  #http: Promise<HttpServer> | undefined;

  constructor() {
    this.#server = createServer({ allowHalfOpen: true, pauseOnConnect: true, noDelay: true }, async (socket) => {
      this.#count(socket);
      this.#http ??= this.#serveHttp();
      const http = await this.#http;
      if (socket.destroyed) return;
      http.emit("connection", socket);
      socket.resume();
    }).unref();
    this.#server.maxConnections = MAX_CONNECTIONS;
  }

  /** Most programs never connect, so the HTTP code is loaded for the first that does. */
  async #serveHttp(): Promise<HttpServer> {
    return (await import("node:http"))
      .createServer({ requestTimeout: 0 }, (request, response) => this.#forward(request, response))
      .on("connect", (request, client, head) => this.#tunnel(request, client, head));
  }

  /** Other users of the machine can reach a port, so a port takes a password. */
  async listen(grant: Grant, scratch: string, usesPort: boolean): Promise<NonNullable<JailSpec["proxy"]>> {
    const socket = join(scratch, "proxy");
    this.#password = usesPort ? randomBytes(16).toString("hex") : "";
    await new Promise<void>((resolve, reject) =>
      this.#server.on("error", reject).listen(usesPort ? { host: "127.0.0.1", port: 0 } : { path: socket }, resolve),
    );
    const origins = grant.permissions.flatMap((each) => (each.kind === "network" ? (originIn(each) ?? []) : []));
    // Browsers and many other clients use no proxy for a loopback address, so each such origin gets a port in the jail.
    const isLoopback = ({ host, port }: OriginPattern) => !usesPort && LOOPBACK.test(host) && Number(port) >= 1024;
    const exact = origins.filter((origin) => !isWildcard(origin) && origin.port !== "*");
    const forwards = exact
      .filter((origin) => origin.scheme === "tcp" || isLoopback(origin))
      .map(({ host, port }) => ({ host, port: Number(port) }));
    return {
      socket,
      port: usesPort ? (this.#server.address() as AddressInfo).port : 0,
      password: this.#password,
      forwards,
    };
  }

  close(): void {
    this.#server.close();
    for (const socket of this.#sockets) socket.destroy();
  }

  /** What the jail has sent and received so far. */
  bytes(): { sent: number; received: number } {
    const add = (sum: { sent: number; received: number }, { bytesRead, bytesWritten }: Socket) => ({
      sent: sum.sent + bytesRead,
      received: sum.received + bytesWritten,
    });
    return [...this.#clients].reduce(add, this.#closed);
  }

  #count(socket: Socket): void {
    this.#track(socket);
    this.#clients.add(socket);
    socket.on("close", () => {
      this.#clients.delete(socket);
      this.#closed = {
        sent: this.#closed.sent + socket.bytesRead,
        received: this.#closed.received + socket.bytesWritten,
      };
    });
  }

  #track(socket: Socket): void {
    this.#sockets.add(socket);
    socket
      .unref()
      .on("error", () => socket.destroy())
      .on("close", () => this.#sockets.delete(socket));
  }

  async #route(request: IncomingMessage, args: Parameters<Gate>[0]): Promise<Route | CannedResponse> {
    const expected = `Basic ${Buffer.from(`skill:${this.#password}`).toString("base64")}`;
    const isOurs = this.#password === "" || request.headers["proxy-authorization"] === expected;
    if (!isOurs) throw new SkillcellError("unauthenticated", "The proxy needs its password.");
    return this.#admit(args, request.method ?? "");
  }

  /** Nothing shows which of several calls a connection is for. The newest takes it, and all of them hear of a refusal. */
  async #admit(...asked: Parameters<Gate>): Promise<Route | CannedResponse> {
    if (this.gates.length === 0) await this.wake?.();
    const [gate, ...others] = this.gates.toReversed();
    if (!gate) throw new SkillcellError("permission_denied", "No call is running.");
    try {
      return await gate(...asked);
    } catch (error) {
      if (error instanceof NotGranted) await Promise.allSettled(others.map((other) => other(...asked)));
      else if (!this.gates.includes(gate)) return this.#admit(...asked);
      throw error;
    }
  }

  async #forward(request: IncomingMessage, response: ServerResponse): Promise<void> {
    try {
      const route = await this.#route(request, { url: request.url ?? "" });
      if ("url" in route) await (await import("./upstream.js")).forwardRequest(route, request, response);
      else response.writeHead(route.status, route.statusText, route.headers.flat()).end(route.body);
    } catch (error) {
      const { code, message, details } = toFailure(error);
      if (response.headersSent || details.isClosedPort) response.destroy();
      else if (code === "unauthenticated") request.socket.end(CHALLENGE);
      else
        response
          .writeHead(code === "permission_denied" ? 403 : 502, { "x-skillcell-error": code, connection: "close" })
          .end(`${message}\n`);
    }
  }

  async #tunnel(request: IncomingMessage, client: Duplex, head: Buffer): Promise<void> {
    try {
      const [, host = "", port = ""] = /^(.+):(\d+)$/.exec(request.url ?? "") ?? [];
      const route = await this.#route(request, { host, port });
      if (!("url" in route)) throw new SkillcellError("unavailable", "A dry run opens no connection.");
      const upstream = await (await import("./upstream.js")).openTunnel(route);
      this.#track(upstream);
      client.write("HTTP/1.1 200 Connected\r\n\r\n");
      upstream.write(head);
      pipeline(client, upstream, (error) => error && client.destroy());
      pipeline(upstream, client, (error) => error && upstream.destroy());
    } catch (error) {
      const { code, details } = toFailure(error);
      if (details.isClosedPort) return void client.destroy();
      if (code === "unauthenticated") return void client.end(CHALLENGE);
      client.end(
        `HTTP/1.1 ${code === "permission_denied" ? "403 Forbidden" : "502 Bad Gateway"}\r\nX-Skillcell-Error: ${code}\r\n\r\n`,
      );
    }
  }
}
