/** An origin, whose host may be `*` or start with `*.`, and whose port may be `*`. An empty port is the default one. */
export interface OriginPattern {
  scheme: string;
  host: string;
  port: string;
}

const DEFAULT_PORTS: Record<string, string> = { http: "80", https: "443" };
const PATTERN = /^(https?|tcp):\/\/(?:(\*)|(\*\.)?([^\s/:*@?#\\[\]]+|\[[0-9a-f:.]+\]))(?::(\*|\d{1,5}))?(?:\/\*?)?$/i;

export function parseOrigin(text: string): OriginPattern | undefined {
  const [, written, anyHost, subdomains = "", name, port = ""] = PATTERN.exec(text.trim()) ?? [];
  const scheme = written?.toLowerCase();
  if (scheme === undefined || Number(port) > 65535 || (scheme === "tcp" && port === "")) return undefined;
  if (!anyHost && !URL.canParse(`http://${name}`)) return undefined;
  const host = anyHost ?? subdomains + originOf(new URL(`http://${name}`)).host;
  return { scheme, host, port: port === "" || port === "*" ? port : String(Number(port)) };
}

/** The URL parser has already folded case, punycode and the many spellings of an address. */
export function originOf(url: URL): OriginPattern {
  return { scheme: url.protocol.slice(0, -1), host: url.hostname.replace(/\.+$/, ""), port: url.port };
}

export function formatOrigin({ scheme, host, port }: OriginPattern): string {
  return `${scheme}://${host}${port === "" ? "" : `:${port}`}`;
}

/** Without the brackets that an IPv6 address has in a URL. */
export function bareHost(host: string): string {
  return host.replace(/^\[|\]$/g, "");
}

export function portOf({ scheme, port }: OriginPattern): string {
  return port || (DEFAULT_PORTS[scheme] ?? "");
}

export function isWildcard({ host }: OriginPattern): boolean {
  return host.startsWith("*");
}

/** Whether every origin that matches `inner` also matches `outer`. */
export function originCovers(outer: OriginPattern, inner: OriginPattern): boolean {
  if (outer.scheme !== inner.scheme || (outer.port !== "*" && portOf(outer) !== portOf(inner))) return false;
  return isWildcard(outer) ? inner.host.endsWith(outer.host.slice(1)) : outer.host === inner.host;
}

/** The host of an origin on this machine's loopback, as a URL spells it. */
export const LOOPBACK = /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/;
