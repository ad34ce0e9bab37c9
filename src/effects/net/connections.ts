import type { Socket } from "node:net";
import { buildConnector, type Dispatcher, EnvHttpProxyAgent } from "undici";
import type { AllowedUrl } from "../../policy/network-access.js";
import { pinnedLookup } from "../../sandbox/jail/network/route.js";
import type { EffectScope, Resource } from "../operation.js";
import { checkedAddresses } from "./dns.js";

/** undici calls `ref` on a socket for each request, so that method is disabled. */
function unreferenced(connect: buildConnector.connector): buildConnector.connector {
  return (options, callback) =>
    connect(options, (...outcome) => {
      const socket: Socket | null = outcome[1];
      if (socket) socket.unref().ref = () => socket;
      callback(...outcome);
    });
}

/** The connections of one call, or of one `Channel`. Each origin is resolved once, and only the addresses that were checked are dialled. */
export class Connections implements Resource {
  readonly #scope: Pick<EffectScope, "grant">;
  readonly #agents = new Map<string, Promise<Dispatcher>>();
  readonly #open: Dispatcher[] = [];
  readonly #holdsProcess: boolean;

  /** Without `holdsProcess`, an open stream does not keep this process running. */
  constructor(scope: Pick<EffectScope, "grant">, holdsProcess = true) {
    this.#scope = scope;
    this.#holdsProcess = holdsProcess;
  }

  to(allowed: AllowedUrl): Promise<Dispatcher> {
    const agent = this.#agents.get(allowed.url.origin) ?? this.#connect(allowed);
    this.#agents.set(allowed.url.origin, agent);
    return agent;
  }

  /** Makes the next request resolve and check its host again. The requests under way go on. */
  forget(): void {
    this.#agents.clear();
  }

  close(): void {
    for (const agent of this.#open) agent.destroy();
  }

  async #connect(allowed: AllowedUrl): Promise<Dispatcher> {
    const { hostname, origin } = allowed.url;
    const addresses = await checkedAddresses(this.#scope.grant, allowed);
    if (addresses instanceof Error) this.#agents.delete(origin);
    const options = { lookup: pinnedLookup(hostname, addresses), autoSelectFamily: true };
    const connect = this.#holdsProcess ? options : unreferenced(buildConnector(options));
    const agent = new EnvHttpProxyAgent({ connect, proxyTunnel: false, headersTimeout: 0, bodyTimeout: 0 });
    this.#open.push(agent);
    return agent;
  }
}
