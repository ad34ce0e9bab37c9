import { lookup } from "node:dns/promises";
import { SkillcellError, systemCode } from "../contract/errors.js";
import { checkNamed } from "../policy/grant.js";
import type { Capability } from "./operation.js";
import { RequestCount } from "./request-count.js";

/** The system's resolver, so that its hosts file counts. */
export async function addressesOf(host: string): Promise<string[]> {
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

export const CAPABILITIES: Record<string, Capability> = {
  "dns.resolve"(args, scope) {
    const host = args.text("host");
    checkNamed(scope.grant, { kind: "dns" }, `look up \`${host.slice(0, 253)}\``);
    if (!/^[^\s\0/]{1,253}$/.test(host)) args.refuse("host", "a host's name");
    scope.use(RequestCount).add();
    return { effect: { type: "dns.resolve", target: host }, run: () => addressesOf(host), pretend: () => [] };
  },
};
