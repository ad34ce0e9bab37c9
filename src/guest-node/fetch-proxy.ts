import type { Dispatcher } from "undici";

/* Loaded before a Node program in a jail, where that Node's own `fetch` would pass over the proxy. */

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
