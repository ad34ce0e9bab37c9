import { computeScopeUnion, extractWWWAuthenticateParams } from "@modelcontextprotocol/client";
import { installPathOf, type RemoteBody, type Skill } from "../../../contract/contract.js";
import { SkillcellError } from "../../../contract/errors.js";
import { shellWord } from "../../../contract/shell-word.js";
import type { Channel, ChannelRequest } from "../../../effects/net/channel.js";
import { Logins, type Tokens } from "../../../policy/logins.js";
import { checkedFetch, mergedHeaders } from "../../remote/checked-fetch.js";
import type { Execution } from "../../runner.js";
import { renewTokens } from "../oauth/tokens.js";

/** Where a skill's server is, and how to identify the user to it. */
export interface Endpoint {
  /** The skill's name, for the command in a hint. */
  name: string;
  url: string;
  transport: RemoteBody["transport"];
  headers: Record<string, string>;
  /** A manifest with its own `Authorization` header uses no login. */
  usesLogin: boolean;
  logins: Logins;
}

export type ServerRequest = Omit<ChannelRequest, "headers"> & { headers: Headers };

/** Sends a link's HTTP requests, with the manifest's headers. It throws if the server wants a login. */
export interface ServerFetch {
  send(request: ServerRequest): Promise<Response>;
  close(): Promise<unknown>;
}

export function endpointOf(home: string, skill: Skill, body: RemoteBody & { url: string }): Endpoint {
  const { url, transport, headers = {} } = body;
  const usesLogin = !Object.keys(headers).some((name) => name.toLowerCase() === "authorization");
  const logins = new Logins(home, installPathOf(skill));
  return { name: skill.contract.name, url: new URL(url).href, transport, headers, usesLogin, logins };
}

/** Returns the response, unless a login would change it. */
async function unlessChallenged(
  { name, url, usesLogin }: Endpoint,
  response: Response,
  granted?: string,
): Promise<Response> {
  const { status } = response;
  if (!usesLogin || (status !== 401 && status !== 403)) return response;
  const { error, scope = "", resourceMetadataUrl } = extractWWWAuthenticateParams(response);
  if (status === 403 && error !== "insufficient_scope") return response;
  await response.body?.cancel();
  const isPrintable = /^[\w:./@ -]{1,500}$/.test(scope);
  const flag = status === 403 && isPrintable ? ` --scope ${shellWord(computeScopeUnion(granted, scope) ?? scope)}` : "";
  const command = `skillcell login ${shellWord(name)}`;
  const need = status === 401 ? "a login" : "a login with more scopes";
  const instead = resourceMetadataUrl
    ? ""
    : " If the server has no OAuth, send `Authorization: Bearer <secret:NAME>`, in the manifest's `headers` or by `adopt --header`.";
  throw new SkillcellError(
    "unauthenticated",
    `\`${new URL(url).origin}\` answered with status ${status}, and needs ${need}.`,
    {
      hint: `A person can run \`${command}${flag}\`.${instead}`,
      details: { status, hasOAuth: resourceMetadataUrl !== undefined },
    },
  );
}

/** For a link that ends with its call. Each request is then the call's own effect, which a journal holds and a test can mock. */
export function fetchInCall(endpoint: Endpoint, execution: Execution): ServerFetch {
  const post = checkedFetch(execution, endpoint.headers);
  return {
    send: async ({ url, headers, body, method }) => unlessChallenged(endpoint, await post(url, headers, body, method)),
    close: async () => undefined,
  };
}

/** For a link that may outlast a call, or that has a login. The token is added here, so no record or journal gets it. */
export function fetchOnChannel(endpoint: Endpoint, channel: Channel): ServerFetch {
  const { logins, url, usesLogin } = endpoint;
  let renewing: Promise<Tokens | undefined> | undefined;

  function renew(stale: Tokens): Promise<Tokens | undefined> {
    renewing ??= renewTokens(logins, url, stale, channel.access).finally(() => (renewing = undefined));
    return renewing;
  }

  function sendWith(tokens: Tokens | undefined, request: ServerRequest): Promise<Response> {
    const headers = mergedHeaders(endpoint.headers, request.headers);
    channel.hide(tokens?.access);
    channel.hide(tokens?.refresh);
    if (tokens && new URL(request.url).origin === new URL(url).origin)
      headers.push(["authorization", `Bearer ${tokens.access}`]);
    return channel.fetch({ ...request, headers });
  }

  return {
    async send(request) {
      // The file is read for each request, so that a login, a logout or another process's refresh applies at once.
      const login = usesLogin ? logins.read(url) : undefined;
      const stored = login?.tokens;
      const isDue = stored?.refresh !== undefined && (stored.renewAt ?? Number.POSITIVE_INFINITY) <= Date.now();
      // A token that is due may still work, so a failure to renew it counts only once the server has refused it.
      const tokens = isDue ? await renew(stored).catch(() => stored) : stored;
      const response = await sendWith(tokens, request);
      if (response.status !== 401 || !tokens) return unlessChallenged(endpoint, response, login?.scope);
      await response.body?.cancel();
      const renewed = await renew(tokens);
      return unlessChallenged(endpoint, renewed ? await sendWith(renewed, request) : response, login?.scope);
    },
    async close() {
      channel.close();
      await Promise.allSettled([renewing]);
    },
  };
}
