import type { Dispatcher } from "undici";

/* Preloaded into a jailed Node program, for versions of Node whose `fetch` ignores the proxy variables. */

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
