import { SkillcellError } from "../../contract/errors.js";
import { formatOrigin, LOOPBACK, originOf, portOf } from "../../contract/origin.js";
import { checkNotDenied, type Grant, NotGranted } from "../../policy/grant.js";
import { type AllowedUrl, allowedUrl } from "../../policy/network-access.js";
import { isListening } from "../../sandbox/jail/blocked.js";
import type { Route } from "../../sandbox/jail/network/route.js";
import { DRY_RUN_RESPONSE } from "../mocked-effects.js";
import type { EffectScope, Operation } from "../operation.js";
import { checkedAddresses } from "./dns.js";
import { RequestCount } from "./request-count.js";

/** What a tunnel carries cannot be seen. So a grant of its host and port in any scheme opens it, and a denial in any closes it. */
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
 * A program that waits for a server of its own tries a loopback port before anything listens there. Where nothing of this
 * machine's listens either, no permission would help, so the connection fails as it would outside, and is no refusal.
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

/** A connection that a program in a jail asks its proxy for. Only the host makes this request. */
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
