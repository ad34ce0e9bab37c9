import { SkillcellError } from "../../contract/errors.js";
import { formatOrigin, LOOPBACK, originOf, portOf } from "../../contract/origin.js";
import { checkNotDenied, type Grant, NotGranted } from "../../policy/grant.js";
import { type AllowedUrl, allowedUrl } from "../../policy/network-access.js";
import { isListening } from "../../sandbox/jail/blocked.js";
import type { Route } from "../../sandbox/jail/network/route.js";
import { DRY_RUN_RESPONSE } from "../mode.js";
import type { EffectScope, Operation } from "../operation.js";
import { checkedAddresses } from "./dns.js";
import { RequestCount } from "./request-count.js";

/**
 * The proxy cannot see a tunnel's protocol. So a grant of the host and port in any scheme allows the tunnel, and a
 * denial in any scheme blocks it.
 */
function allowedTunnel(grant: Grant, host: string, port: string): AllowedUrl {
  const plain = new URL(`http://${host}:${port}`);
  const urls = (
    port === "80" || LOOPBACK.test(plain.hostname) ? ["http", "https", "tcp"] : ["https", "http", "tcp"]
  ).map((scheme) => new URL(`${scheme}://${plain.hostname}:${port}`));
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

/**
 * A program that waits for its own server tries a loopback port before anything listens there. If nothing on the host
 * listens either, no permission would help. The connection then fails as it would outside a jail, and is not reported
 * as a denial.
 */
function unlessClosed(url: URL, check: () => AllowedUrl): AllowedUrl {
  try {
    return check();
  } catch (error) {
    const port = Number(portOf(originOf(url)));
    if (!(error instanceof NotGranted) || !LOOPBACK.test(url.hostname) || isListening(port)) throw error;
    throw new SkillcellError("unavailable", `Nothing listens on port ${port}.`, { details: { isClosedPort: true } });
  }
}

/**
 * Checks a connection that a jailed program requested from its proxy. A skill cannot request this operation directly.
 */
export function connection(
  scope: EffectScope,
  args: { url: string } | { host: string; port: string },
  method: string,
): Operation {
  const written = "url" in args ? args.url : `http://${args.host}:${args.port}`;
  if (!/^https?:/i.test(written) || !URL.canParse(written))
    throw new SkillcellError("permission_denied", "The proxy takes only http URLs and tunnels.");
  const url = new URL(written);
  const allowed = unlessClosed(url, () =>
    "url" in args ? allowedUrl(scope.grant, url) : allowedTunnel(scope.grant, args.host, args.port),
  );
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
