import { type Dispatcher, EnvHttpProxyAgent } from "undici";
import type { AllowedUrl } from "../../policy/network-access.js";
import { pinnedLookup } from "../../sandbox/jail/network/route.js";
import type { EffectScope, Resource } from "../operation.js";
import { checkedAddresses } from "./dns.js";

/** One call's connections. Each origin is resolved once, and only the addresses that were checked are dialled. */
export class Connections implements Resource {
  readonly #scope: Pick<EffectScope, "grant">;
  readonly #agents = new Map<string, Promise<Dispatcher>>();
  readonly #open: Dispatcher[] = [];

  constructor(scope: Pick<EffectScope, "grant">) {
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
    const addresses = await checkedAddresses(this.#scope.grant, allowed);
    if (addresses instanceof Error) this.#agents.delete(origin);
    const connect = { lookup: pinnedLookup(hostname, addresses), autoSelectFamily: true };
    const agent = new EnvHttpProxyAgent({ connect, proxyTunnel: false, headersTimeout: 0, bodyTimeout: 0 });
    this.#open.push(agent);
    return agent;
  }
}
