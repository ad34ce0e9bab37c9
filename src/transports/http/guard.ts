import { timingSafeEqual } from "node:crypto";
import type { IncomingMessage } from "node:http";
import type { HttpBindings } from "@hono/node-server";
import { Hono } from "hono";
import { cors } from "hono/cors";
import { type Caller, callerWithToken, isRevokedToken } from "../../callers/callers.js";
import { SkillcellError } from "../../contract/errors.js";
import { sha256 } from "../../disk/files.js";
import type { RequestContext, ServerContext } from "./context.js";
import type { ServerSettings } from "./settings.js";

const LOOPBACK = ["localhost", "127.0.0.1", "::1"];
const EXPOSED_HEADERS = [
  "location",
  "content-disposition",
  "content-range",
  "etag",
  "retry-after",
  "preference-applied",
  "idempotency-replayed",
  "mcp-session-id",
  "www-authenticate",
];

export type RequestHandler = (request: Request, bindings: HttpBindings) => Response | Promise<Response>;

/** The tokens that have been looked up for one batch of requests. An unknown token maps to `undefined`. */
export type CallersByToken = Map<string, Caller | undefined>;

/** Returns the host name without its port, because a tunnel or a proxy changes the port. */
function hostnameOf(written: string): string | undefined {
  const [, inBrackets, plain] = /^(?:\[([\da-f:.]+)\]|([\w.-]+?)\.?)(?::\d*)?$/i.exec(written) ?? [];
  return (inBrackets ?? plain)?.toLowerCase();
}

/**
 * Guards against DNS rebinding. A web page can point its own name at this machine, but its `Host` still has that name.
 */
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

/** Throws for a `Host` or an `Origin` that is not allowed. Returns whether the request comes from another origin. */
function checkSource({ headers, socket }: IncomingMessage, settings: ServerSettings): boolean {
  const { host = "", origin } = headers;
  if (!isAllowedHost(host, socket.localAddress ?? "", settings)) throw refusal("host", host, "allowedHosts");
  if (origin === undefined || origin.replace(/^https?:\/\//, "") === host.toLowerCase()) return false;
  if (settings.corsOrigins.some((each) => each === "*" || each === origin)) return true;
  throw refusal("origin", origin, "corsOrigins");
}

/**
 * Wraps a handler so that it sees only requests with an allowed `Host` and `Origin`. CORS alone would not do that, because it
 * only hides the response from the page, after the skill has run. Only cross-origin requests pass through the CORS middleware,
 * so the others do not pay for it.
 */
export function guardSource(
  settings: ServerSettings,
  handle: RequestHandler,
  refuse: (error: unknown) => Response,
): RequestHandler {
  const withCors = new Hono<{ Bindings: HttpBindings }>()
    // `checkSource` has already allowed the origin.
    .use(
      cors({
        origin: (origin) => origin,
        allowMethods: ["GET", "POST", "DELETE"],
        exposeHeaders: EXPOSED_HEADERS,
        maxAge: 600,
      }),
    )
    .use(async ({ req, env }) => handle(req.raw, env))
    .onError(refuse);
  return (request, bindings) => {
    try {
      return checkSource(bindings.incoming, settings) ? withCors.fetch(request, bindings) : handle(request, bindings);
    } catch (error) {
      return refuse(error);
    }
  };
}

/**
 * Returns a function that identifies a request's caller. Tokens are looked up for each batch, so a revocation applies
 * at once.
 */
export function authenticator({
  host,
  settings,
}: Pick<ServerContext, "host" | "settings">): (
  header: string | undefined,
  callers: CallersByToken,
) => Pick<RequestContext, "account" | "caller" | "token"> {
  const operator = { account: undefined, caller: "", token: settings.operatorToken };
  const digest = Buffer.from(sha256(settings.operatorToken));
  return (header = "", callers) => {
    const token = /^Bearer +(\S+)$/i.exec(header)?.[1];
    if (token && !callers.has(token) && timingSafeEqual(Buffer.from(sha256(token)), digest)) return operator;
    if (token && !callers.has(token)) callers.set(token, callerWithToken(host.database, token));
    const account = token ? callers.get(token) : undefined;
    if (token && account) return { account, caller: account.name, token };
    // Under `--no-auth`, a revoked or unknown caller token must not be treated as the operator.
    if (!settings.needsToken && !token?.startsWith("skc_")) return operator;
    if (token && isRevokedToken(host.database, token))
      throw new SkillcellError("unauthenticated", "This token has been revoked.", {
        hint: "The operator can issue a new one with `skillcell caller rotate`.",
        details: { revoked: true },
      });
    throw new SkillcellError("unauthenticated", token ? "This token is not valid." : "This request has no token.", {
      hint: "Send `Authorization: Bearer <token>`. The operator makes one with `skillcell caller add`.",
    });
  };
}
