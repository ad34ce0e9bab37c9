import { Socket } from "node:net";
import type { Dispatcher } from "undici";
import { connectingThrough } from "./tunnel.js";

/*
 * Preloaded into a jailed Node program, whose only way out is the jail's proxy. Before Node 22.21, `fetch` and `node:https`
 * ignore the proxy variables. In every version, so do clients with an agent or a socket of their own.
 */

const SLOT = Symbol.for("undici.globalDispatcher.1");
let agent: Dispatcher | undefined;

const throughProxy: Pick<Dispatcher, "dispatch"> = {
  dispatch(options, handler) {
    const { EnvHttpProxyAgent }: typeof import("undici") = require("../package-undici.cjs");
    agent ??= new EnvHttpProxyAgent({ proxyTunnel: false });
    return agent.dispatch(options, handler);
  },
};

function useProxy(): void {
  const { HTTPS_PROXY, SKILLCELL_SHARED_LOOPBACK } = process.env;
  const isShared = SKILLCELL_SHARED_LOOPBACK === "1";
  if (HTTPS_PROXY) Socket.prototype.connect = connectingThrough(HTTPS_PROXY, Socket.prototype.connect, isShared);
  if (!process.allowedNodeEnvironmentFlags.has("--use-env-proxy"))
    Object.defineProperty(globalThis, SLOT, { value: throughProxy, writable: true });
}

// Deno preloads this file too. It finds the proxy by itself, and fails a script that reads a variable without `--allow-env`.
if (!process.versions.deno) useProxy();
