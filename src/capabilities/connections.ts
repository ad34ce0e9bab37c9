import { lookup as systemLookup } from "node:dns";
import { isIP, type LookupFunction } from "node:net";
import { type Dispatcher, EnvHttpProxyAgent } from "undici";
import { type AllowedAddress, type AllowedUrl, allowedAddress, literalAddress } from "../policy/network-access.js";
import { addressesOf } from "./dns.js";
import type { Resource, Scope } from "./operation.js";

/** Answers for the checked host with the checked addresses. Any other host is the user's own proxy. */
function pinned(host: string, addresses: AllowedAddress[] | Error): LookupFunction {
  return (name, options, callback) => {
    if (name !== host) systemLookup(name, options, callback);
    else if (addresses instanceof Error) callback(addresses, []);
    else if (options.all)
      callback(
        null,
        addresses.map((address) => ({ address, family: isIP(address) })),
      );
    else callback(null, addresses[0] ?? "", isIP(addresses[0] ?? ""));
  };
}

/** One call's connections. Each origin is resolved once, and only the addresses that were checked are dialled. */
export class Connections implements Resource {
  readonly #scope: Scope;
  readonly #agents = new Map<string, Promise<Dispatcher>>();
  readonly #open: Dispatcher[] = [];

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  to(allowed: AllowedUrl): Promise<Dispatcher> {
    const agent = this.#agents.get(allowed.url.origin) ?? this.#connect(allowed);
    this.#agents.set(allowed.url.origin, agent);
    return agent;
  }

  close(): void {
    for (const agent of this.#open) agent.destroy();
  }

  async #connect(allowed: AllowedUrl): Promise<Dispatcher> {
    const { hostname, origin } = allowed.url;
    const literal = literalAddress(hostname);
    // Behind a proxy a name may not resolve here at all. The fault waits until a direct connection needs the answer.
    const found = literal ? [literal] : await addressesOf(hostname).catch((error: Error) => error);
    if (found instanceof Error) this.#agents.delete(origin);
    const addresses =
      found instanceof Error ? found : found.map((each) => allowedAddress(this.#scope.grant, allowed, each));
    const connect = { lookup: pinned(hostname, addresses), autoSelectFamily: true };
    const agent = new EnvHttpProxyAgent({ connect, proxyTunnel: false, headersTimeout: 0, bodyTimeout: 0 });
    this.#open.push(agent);
    return agent;
  }
}
