import { SkillcellError } from "../contract/errors.js";
import { formatOrigin, originOf } from "../contract/origin.js";
import { checkNotDenied, type Grant } from "../policy/grant.js";
import { type AllowedUrl, allowedUrl } from "../policy/network-access.js";
import { checkedAddresses } from "./dns.js";
import type { Route } from "./jail/upstream.js";
import type { Operation, Scope } from "./operation.js";
import { RequestCount } from "./request-count.js";
import { DRY_RUN_RESPONSE } from "./stand-in.js";

/** What a tunnel carries cannot be seen. So a grant of its host and port in any scheme opens it, and a denial in any closes it. */
function allowedTunnel(grant: Grant, host: string, port: string): AllowedUrl {
  const plain = new URL(`http://${host}:${port}`);
  const urls = (port === "80" ? ["http", "https", "tcp"] : ["https", "http", "tcp"]).map(
    (scheme) => new URL(`${scheme}://${plain.hostname}:${port}`),
  );
  for (const url of urls)
    checkNotDenied(grant, { kind: "network", target: formatOrigin(originOf(url)) }, `connect to \`${host}:${port}\``);
  const refusals: unknown[] = [];
  const allowed = urls.flatMap((url) => {
    try {
      return [allowedUrl(grant, url)];
    } catch (error) {
      refusals.push(error);
      return [];
    }
  });
  const best = allowed.find(({ isNamed }) => isNamed) ?? allowed[0];
  if (best) return best;
  throw refusals[0];
}

/** A connection that a program in a jail asks its proxy for. Only the host makes this request. */
export function connection(
  scope: Scope,
  args: { url: string } | { host: string; port: string },
  method: string,
): Operation {
  const written = "url" in args ? args.url : `http://${args.host}:${args.port}`;
  if (!/^https?:/i.test(written) || !URL.canParse(written))
    throw new SkillcellError("permission_denied", "The proxy takes only http URLs and tunnels.");
  const allowed =
    "url" in args ? allowedUrl(scope.grant, new URL(written)) : allowedTunnel(scope.grant, args.host, args.port);
  scope.use(RequestCount).add();
  const { requestTimeout } = scope.limits;
  return {
    effect:
      "url" in args
        ? { type: "fetch", target: allowed.url.href, method }
        : { type: "connect", target: `${args.host}:${args.port}` },
    run: async (): Promise<Route> => ({
      url: allowed.url,
      signal: requestTimeout === undefined ? undefined : AbortSignal.timeout(requestTimeout),
      addresses: await checkedAddresses(scope.grant, allowed),
    }),
    pretend: () => DRY_RUN_RESPONSE,
  };
}
