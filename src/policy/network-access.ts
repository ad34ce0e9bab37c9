import ipaddr from "ipaddr.js";
import type { SkillcellError } from "../contract/errors.js";
import { bareHost, formatOrigin, isWildcard, type OriginPattern, originCovers, originOf } from "../contract/origin.js";
import type { Permission } from "../contract/permission.js";
import { originIn } from "./coverage.js";
import { checkNotDenied, denial, type Grant, notGranted } from "./grant.js";

/** A URL whose origin passed the check. Its addresses are still to be checked. */
export interface AllowedUrl {
  readonly url: URL;
  /** Whether a permission names this very host. */
  readonly isNamed: boolean;
}

/** An address that may be connected to. */
export type AllowedAddress = string & { readonly allowed: unique symbol };

type Reach = "public" | "private" | "loopback" | "link-local";

/** Cloud metadata services that lie outside the link-local ranges. */
const METADATA = ["100.100.100.200", "168.63.129.16", "192.0.0.192", "fd00:ec2::254"];

/** An IPv4 address within an IPv6 one counts as itself. */
export function reachOf(address: string): Reach {
  const parsed = ipaddr.process(address.replace(/%.*/, ""));
  const range = parsed.range();
  if (range === "rfc6052") return reachOf(parsed.toByteArray().slice(12).join("."));
  if (range === "linkLocal" || METADATA.includes(parsed.toString())) return "link-local";
  if (range === "loopback" || range === "unspecified") return "loopback";
  const isGlobal = parsed.kind() === "ipv4" || parsed.match(ipaddr.parseCIDR("2000::/3"));
  return range === "unicast" && isGlobal ? "public" : "private";
}

export function literalAddress(host: string): string | undefined {
  const bare = bareHost(host);
  return ipaddr.IPv4.isValidFourPartDecimal(bare) || ipaddr.IPv6.isValid(bare) ? bare : undefined;
}

function isLocalName(host: string): boolean {
  return /(?:^|\.)localhost$/.test(host);
}

function permissionFor(origin: OriginPattern): Permission {
  return { kind: "network", target: formatOrigin(origin) };
}

function refuseAddress(origin: OriginPattern, address: string, reach: Reach): SkillcellError {
  const named = reach === "private" || isLocalName(origin.host) ? origin : { ...origin, host: asHost(address) };
  const reason = `\`${address}\` is a ${reach} address, which a permission must name`;
  return notGranted(permissionFor(named), `connect to \`${formatOrigin(origin)}\``, reason);
}

function asHost(address: string): string {
  const plain = ipaddr.process(address.replace(/%.*/, "")).toString();
  return plain.includes(":") ? `[${plain}]` : plain;
}

export function allowedUrl(grant: Grant, url: URL): AllowedUrl {
  const origin = originOf(url);
  const needed = permissionFor(origin);
  const attempt = `connect to \`${needed.target}\``;
  checkNotDenied(grant, needed, attempt);
  const patterns = grant.permissions.filter(({ kind }) => kind === "network").map(originIn);
  const matches = patterns.filter((pattern) => (pattern ? originCovers(pattern, origin) : origin.scheme !== "tcp"));
  if (matches.length === 0) throw notGranted(needed, attempt);
  if (!grant.originLists.every((list) => list.some((pattern) => originCovers(pattern, origin)))) {
    throw denial(needed, attempt, "the policy does not list that origin", "Add it to `policy.allowedOrigins`.");
  }
  const allowed = { url, isNamed: matches.some((pattern) => pattern && !isWildcard(pattern)) };
  const literal = literalAddress(origin.host);
  if (literal) allowedAddress(grant, allowed, literal);
  else if (isLocalName(origin.host) && !allowed.isNamed) throw refuseAddress(origin, origin.host, "loopback");
  return allowed;
}

/**
 * A wildcard reaches public addresses only. A named host may be on a private network too. Whoever owns a name chooses
 * its addresses, so this machine and the link-local ranges are open only where the permission itself names them.
 */
export function allowedAddress(grant: Grant, { url, isNamed }: AllowedUrl, address: string): AllowedAddress {
  const origin = originOf(url);
  const direct = { ...origin, host: asHost(address) };
  checkNotDenied(grant, permissionFor(direct), `connect to \`${formatOrigin(origin)}\``);
  const reach = reachOf(address);
  const namesAddress = (pattern?: OriginPattern) => pattern && !isWildcard(pattern) && originCovers(pattern, direct);
  const isOpen =
    reach === "public" ||
    (isNamed && (reach === "private" || literalAddress(origin.host) !== undefined)) ||
    (isNamed && reach === "loopback" && isLocalName(origin.host)) ||
    grant.permissions.some((each) => each.kind === "network" && namesAddress(originIn(each)));
  if (!isOpen) throw refuseAddress(origin, address, reach);
  return address as AllowedAddress;
}
