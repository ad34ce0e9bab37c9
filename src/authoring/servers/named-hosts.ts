import { formatOrigin, parseOrigin } from "../../contract/origin.js";
import { DATABASE_PORTS } from "./named-resources.js";

/*
 * Finds the services that an entry names by a host and a port, such as `--host` with `--port`, or `PGHOST` with `PGPORT`.
 * The same words can say where the server itself listens, and that needs no permission: a jail has its own loopback.
 */

/** A flag or a variable, with its value. A word that follows no flag has an empty name. */
export type Setting = [name: string, value: string];

const PORTS: Record<string, number> = { ...DATABASE_PORTS, pg: 5432, mongo: 27017, valkey: 6379, rabbitmq: 5672 };
const PART = /^(?:(pg)|(.*?)_|)(?:(host(?:_?name|addr)?)|(?:tcp_)?port)$/;
const LISTENER =
  /(?:^|_)(?:(?:fast)?mcp|(?<!sql_)server|https?|sse|ws|bind|listen|web|ui|dashboard|callback|redirect|oauth|metrics|health|allowed)$/;
const TRANSPORT = /^(?:\w*_)?(?:transport|stdio|sse|(?:streamable_)?http)$/;
const LOGIN = /(?:^|_)(?:user(?:name)?|password|database|db(?:name)?)$/;
const GENERAL = /^(?:db|database|)$/;
const HOST = /^([a-z\d][\w.-]*|\[[\da-f:]+\])(?::(\d+))?$/i;

const plain = (name: string): string => name.toLowerCase().replace(/^-+/, "").replaceAll("-", "_");

/** The usual port of the service that is a word of a name, as in `MYSQL_HOST` or `redis-mcp-server`. */
function usualPort(name: string): number | undefined {
  const service = name.split(/[^a-z\d]+/).find((word) => Object.hasOwn(PORTS, word));
  return service === undefined ? undefined : PORTS[service];
}

interface Address {
  prefix: string;
  isFlag: boolean;
  host?: string;
  port?: string;
}

/** Pairs each host with the port that has the same prefix. A flag pairs with a flag, and a variable with a variable. */
function addressesIn(settings: Setting[]): Address[] {
  const found = new Map<string, Address>();
  for (const [name, value] of settings) {
    const [isPart, joined, prefix = joined ?? "", isHost] = PART.exec(plain(name)) ?? [];
    if (!isPart) continue;
    const isFlag = name.startsWith("-");
    const key = `${isFlag} ${prefix}`;
    found.set(key, { prefix, isFlag, ...found.get(key), [isHost ? "host" : "port"]: value });
  }
  return [...found.values()];
}

/** A host that names no service, such as `--host`, belongs with a port that has no host, such as `REDIS_PORT`. */
function withHalvesJoined(addresses: Address[]): Address[] {
  const host = addresses.find((each) => GENERAL.test(each.prefix) && each.host && !each.port);
  const port = addresses.find((each) => each.port && !each.host && usualPort(each.prefix));
  if (!host || !port) return addresses;
  return [{ ...port, host: host.host }, ...addresses.filter((each) => each !== host && each !== port)];
}

/** A permission for each service that the settings name. `source` is the server's package or program. */
export function hostPermissions(settings: Setting[], source: string): string[] {
  const hasLogin = settings.some(([name]) => LOGIN.test(plain(name)));
  const hasTransport = settings.some((setting) => setting.some((word) => TRANSPORT.test(plain(word))));
  const connects = ({ prefix, isFlag }: Address): boolean => {
    if (prefix !== "") return !LISTENER.test(prefix);
    // A server that can choose its transport has `--host` and `--port` for that, and `HOST` and `PORT` usually are.
    return !hasTransport && (isFlag || (hasLogin && usualPort(source) !== undefined));
  };
  const addresses = addressesIn(settings).filter(connects);
  return withHalvesJoined(addresses).flatMap(({ prefix, host: written, port: given }) => {
    const usual = usualPort(prefix) ?? (GENERAL.test(prefix) ? usualPort(source) : undefined);
    const [, host, port = given ?? String(usual)] = HOST.exec(written ?? (usual ? "localhost" : "")) ?? [];
    if (host === undefined || /^(?:0\.0\.0\.0|\[::\])$/.test(host) || !/^\d+$/.test(port)) return [];
    const origin = parseOrigin(`${{ 80: "http", 443: "https" }[port] ?? "tcp"}://${host}:${port}`);
    return origin ? `network:${formatOrigin(origin)}` : [];
  });
}
