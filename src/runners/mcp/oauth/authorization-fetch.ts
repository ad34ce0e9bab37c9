import { type FetchLike, OAuthError } from "@modelcontextprotocol/client";
import { messageOf, SkillcellError } from "../../../contract/errors.js";
import { formatOrigin, originOf } from "../../../contract/origin.js";
import type { Permission } from "../../../contract/permission.js";
import { MB } from "../../../contract/units.js";
import { type Access, Channel } from "../../../effects/net/channel.js";
import { checkedAddresses } from "../../../effects/net/dns.js";
import { type Grant, NotGranted } from "../../../policy/grant.js";
import { allowedUrl } from "../../../policy/network-access.js";
import { clip } from "../../thrown.js";

const REQUEST_MS = 30_000;
const MAX_BYTES = MB;
/** These are spellings of one host. */
const LOCALHOST = ["localhost", "127.0.0.1", "[::1]"];

function isOwnHost(server: URL, url: URL): boolean {
  return url.hostname === server.hostname || [url, server].every(({ hostname }) => LOCALHOST.includes(hostname));
}

/**
 * The server chooses every URL of a login. So those reach only public addresses over HTTPS, or the server's own host. The
 * policy and the denials of the skill's grant still hold.
 */
async function grantFor({ grant }: Access, server: URL, url: URL): Promise<Grant> {
  const refusal = (reason: string) =>
    new SkillcellError(
      "permission_denied",
      `The login leads to \`${clip(url.origin === "null" ? url.protocol : url.origin, 200)}\`, which ${reason}.`,
      {
        hint: "A login reaches public HTTPS addresses, and the MCP server's own host. Send a token in `headers` instead.",
      },
    );
  const isOwn = isOwnHost(server, url);
  const mayBePlain = isOwn && server.protocol === "http:";
  if (url.protocol !== "https:" && !(url.protocol === "http:" && mayBePlain)) throw refusal("does not use HTTPS");
  const permissions: Permission[] = isOwn
    ? [
        ...grant.permissions.filter(({ kind }) => kind === "network"),
        { kind: "network", target: formatOrigin(originOf(url)) },
      ]
    : [{ kind: "network" }];
  const narrowed = { ...grant, permissions };
  try {
    await checkedAddresses(narrowed, allowedUrl(narrowed, url));
    return narrowed;
  } catch (error) {
    throw error instanceof NotGranted ? refusal("is not a public address") : error;
  }
}

/** Throws unless a login may lead to the URL. */
export async function checkLoginUrl(access: Access, server: URL, url: URL): Promise<void> {
  await grantFor(access, server, url);
}

async function readWhole(response: Response, url: URL): Promise<Response> {
  if (!response.body) return response;
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body) {
    size += chunk.length;
    if (size > MAX_BYTES) throw new SkillcellError("unavailable", `The answer of \`${url.origin}\` is too large.`);
    chunks.push(chunk);
  }
  return new Response(Buffer.concat(chunks), response);
}

/** The `fetch` for discovery, registration and tokens. It sends none of the manifest's headers. The SDK follows redirects. */
export function authorizationFetch(access: Access, server: URL, signal?: AbortSignal): FetchLike {
  return async (target, { method = "GET", headers, body } = {}) => {
    const url = new URL(target);
    const limits = { ...access.limits, requestTimeout: REQUEST_MS };
    const channel = new Channel({ ...access, limits, variables: {}, grant: await grantFor(access, server, url) });
    try {
      const request = { url: url.href, method, headers: [...new Headers(headers)], body: body?.toString(), signal };
      return await readWhole(await channel.fetch({ ...request, redirect: "manual" }), url);
    } finally {
      channel.close();
    }
  };
}

/** An authorization server's own words may repeat a code or a token, so only its error code is shown. */
export function problemOf(error: unknown): string {
  if (error instanceof OAuthError)
    return `the authorization server answered \`${String(error.code).replace(/\W/g, "").slice(0, 40)}\``;
  const isUnparsed = error instanceof SyntaxError || (error instanceof Error && "issues" in error);
  return isUnparsed ? "the authorization server's answer is not valid" : clip(messageOf(error), 300).replace(/\.$/, "");
}
