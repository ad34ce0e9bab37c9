import { lookup } from "node:dns/promises";
import { SkillcellError, systemCode } from "../../contract/errors.js";
import { checkNamed, type Grant } from "../../policy/grant.js";
import { type AllowedAddress, type AllowedUrl, allowedAddress, literalAddress } from "../../policy/network-access.js";
import type { Capability } from "../operation.js";
import { RequestCount } from "./request-count.js";

/** Uses the system's resolver, so that the hosts file applies. */
async function addressesOf(host: string): Promise<string[]> {
  try {
    return [...new Set((await lookup(host, { all: true })).map(({ address }) => address))];
  } catch (error) {
    const cause = systemCode(error);
    throw new SkillcellError("unavailable", `Cannot find the host \`${host}\` (${cause}).`, {
      hint: "Check its spelling, and the network.",
      retryable: cause !== "ENOTFOUND",
      details: { host, cause },
    });
  }
}

/**
 * Behind a proxy, a name may not resolve on this machine. So a lookup error is returned, and thrown only if a direct
 * connection needs the addresses.
 */
export async function checkedAddresses(grant: Grant, allowed: AllowedUrl): Promise<AllowedAddress[] | Error> {
  const literal = literalAddress(allowed.url.hostname);
  const found = literal ? [literal] : await addressesOf(allowed.url.hostname).catch((error: Error) => error);
  return found instanceof Error ? found : found.map((each) => allowedAddress(grant, allowed, each));
}

export const CAPABILITIES: Record<string, Capability> = {
  "dns.resolve"(args, scope) {
    const host = args.text("host");
    checkNamed(scope.grant, { kind: "dns" }, `look up \`${host.slice(0, 253)}\``);
    if (!/^[^\s\0/]{1,253}$/.test(host)) args.refuse("host", "a host's name");
    scope.use(RequestCount).add();
    return { effect: { type: "dns.resolve", target: host }, run: () => addressesOf(host), pretend: () => [] };
  },
};
