import { timingSafeEqual } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { callerWithToken } from "../../callers/callers.js";
import { SkillcellError } from "../../contract/errors.js";
import { sha256 } from "../../disk/files.js";
import type { RequestContext, ServerContext } from "./context.js";
import type { RequestBatch } from "./request-batch.js";
import type { ServerSettings } from "./settings.js";

const LOOPBACK = ["localhost", "127.0.0.1", "::1"];
const EXPOSED = "location, retry-after, preference-applied, idempotency-replayed, mcp-session-id, www-authenticate";

/** Without its port, which a tunnel or a proxy changes. */
function hostnameOf(written: string): string | undefined {
  const [, inBrackets, plain] = /^(?:\[([\da-f:.]+)\]|([\w.-]+?)\.?)(?::\d*)?$/i.exec(written) ?? [];
  return (inBrackets ?? plain)?.toLowerCase();
}

/** A page can point a name of its own at this machine, but its requests still carry that name. */
function isAllowedHost(
  header: string,
  localAddress: string,
  { host, allowedHosts }: Pick<ServerSettings, "host" | "allowedHosts">,
): boolean {
  const name = hostnameOf(header);
  if (name === undefined) return false;
  if (LOOPBACK.includes(name) || name === host.toLowerCase() || name === localAddress.replace(/^::ffff:/, ""))
    return true;
  return allowedHosts.some((each) =>
    each.startsWith("*.") ? name.endsWith(each.slice(1).toLowerCase()) : hostnameOf(each) === name,
  );
}

function refusal(what: string, value: string, key: string): SkillcellError {
  return new SkillcellError(
    "permission_denied",
    `This server does not answer to the ${what} \`${value.slice(0, 200)}\`.`,
    {
      hint: `The operator can list it under \`server.${key}\`.`,
    },
  );
}

/** Checks `Host` and `Origin`, and answers for CORS. */
export function checkSource(
  { headers, socket }: IncomingMessage,
  outgoing: ServerResponse,
  settings: ServerSettings,
): void {
  const { host = "", origin } = headers;
  if (!isAllowedHost(host, socket.localAddress ?? "", settings)) throw refusal("host", host, "allowedHosts");
  if (origin === undefined || origin.replace(/^https?:\/\//, "") === host.toLowerCase()) return;
  if (!settings.corsOrigins.some((each) => each === "*" || each === origin))
    throw refusal("origin", origin, "corsOrigins");
  outgoing.setHeader("access-control-allow-origin", origin).setHeader("vary", "origin");
  outgoing.setHeader("access-control-expose-headers", EXPOSED);
  if (!headers["access-control-request-method"]) return;
  outgoing.setHeader("access-control-allow-methods", "GET, POST, DELETE").setHeader("access-control-max-age", "600");
  outgoing.setHeader("access-control-allow-headers", headers["access-control-request-headers"] ?? "");
}

/** Gives a function that tells who a request is from. Callers are looked up each time, so a change holds at once. */
export function authenticator({
  host,
  settings,
}: Pick<ServerContext, "host" | "settings">): (
  header: string | undefined,
  batch: RequestBatch,
) => Pick<RequestContext, "account" | "caller" | "token"> {
  const operator = { account: undefined, caller: "", token: settings.operatorToken };
  const digest = Buffer.from(sha256(settings.operatorToken));
  return (header = "", { callers }) => {
    const token = /^Bearer +(\S+)$/i.exec(header)?.[1];
    if (token && !callers.has(token) && timingSafeEqual(Buffer.from(sha256(token)), digest)) return operator;
    if (token && !callers.has(token)) callers.set(token, callerWithToken(host.database, token));
    const account = token ? callers.get(token) : undefined;
    if (token && account) return { account, caller: account.name, token };
    // A caller's token that has stopped must not become the operator's.
    if (!settings.needsToken && !token?.startsWith("skc_")) return operator;
    throw new SkillcellError("unauthenticated", token ? "This token is not valid." : "This request has no token.", {
      hint: "Send `Authorization: Bearer <token>`. The operator makes one with `skillcell caller add`.",
    });
  };
}
