import { Socket } from "node:net";
import type { Dispatcher } from "undici";
import { connectingThrough } from "./tunnel.js";

/*
 * Preloaded into a jailed Node program, whose only way out is the jail's proxy. Before Node 22.21, `fetch` and `node:https`
 * ignore the proxy variables. In every version, so do clients with an agent or a socket of their own.
 */

const { HTTPS_PROXY, SKILLCELL_SHARED_LOOPBACK } = process.env;
if (HTTPS_PROXY)
  Socket.prototype.connect = connectingThrough(
    HTTPS_PROXY,
    Socket.prototype.connect,
    SKILLCELL_SHARED_LOOPBACK === "1",
  );

const SLOT = Symbol.for("undici.globalDispatcher.1");
let agent: Dispatcher | undefined;

const throughProxy: Pick<Dispatcher, "dispatch"> = {
  dispatch(options, handler) {
    const { EnvHttpProxyAgent }: typeof import("undici") = require("../package-undici.cjs");
    agent ??= new EnvHttpProxyAgent({ proxyTunnel: false });
    return agent.dispatch(options, handler);
  },
};

if (!process.allowedNodeEnvironmentFlags.has("--use-env-proxy"))
  Object.defineProperty(globalThis, SLOT, { value: throughProxy, writable: true });
