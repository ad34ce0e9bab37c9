import { randomUUID } from "node:crypto";
import {
  auth,
  computeScopeUnion,
  extractWWWAuthenticateParams,
  type FetchLike,
  type OAuthClientInformationMixed,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  type OAuthTokens,
  validateAuthorizationResponseIssuer,
} from "@modelcontextprotocol/client";
import type { Cancellation } from "../../../contract/cancellation.js";
import { SkillcellError } from "../../../contract/errors.js";
import { VERSION } from "../../../disk/installation.js";
import { type Access, Channel } from "../../../effects/net/channel.js";
import type { Login } from "../../../policy/logins.js";
import { mergedHeaders } from "../../remote/checked-fetch.js";
import type { Endpoint } from "../http/server-fetch.js";
import { authorizationFetch, checkLoginUrl, problemOf } from "./authorization-fetch.js";
import { listenForRedirect, type Redirect } from "./redirect.js";
import { tokensOf } from "./tokens.js";

/*
 * A login is the SDK's authorization code flow: https://modelcontextprotocol.io/specification/latest/basic/authorization
 *
 * 1. A request with no token draws the server's challenge, which names its metadata and scopes.
 * 2. The SDK finds the authorization server, registers a client if none is given, and makes the URL for the browser.
 * 3. `redirect.ts` takes the code from the browser, and the SDK exchanges it for tokens.
 *
 * Only `skillcell login` starts this flow. A call reads the stored tokens, and `tokens.ts` renews them.
 */

export interface LoginRequest {
  client?: OAuthClientInformationMixed;
  port?: number;
  /** Scopes to ask for, beside those that the server names. */
  scope?: string;
  cancellation: Cancellation;
  /** Sends the person to the authorization server. */
  show(url: URL): void;
}

/** Holds the flow's state in memory, so that a login that fails leaves the stored one as it was. */
class Provider implements OAuthClientProvider {
  readonly redirectUrl: string;
  readonly clientMetadata: OAuthClientProvider["clientMetadata"];
  readonly state: () => string;
  client: OAuthClientInformationMixed | undefined;
  discovery: OAuthDiscoveryState | undefined;
  resource: string | undefined;
  authorizationUrl: URL | undefined;
  granted: OAuthTokens | undefined;
  #verifier = "";

  constructor({ url, state }: Redirect, client: OAuthClientInformationMixed | undefined) {
    this.redirectUrl = url;
    this.state = () => state;
    this.client = client;
    const software = { client_name: "Skillcell", software_version: VERSION };
    this.clientMetadata = {
      ...software,
      redirect_uris: [url],
      response_types: ["code"],
      token_endpoint_auth_method: "none",
    };
  }

  clientInformation = () => this.client;
  tokens = () => undefined;
  codeVerifier = () => this.#verifier;
  discoveryState = () => this.discovery;

  saveClientInformation(client: OAuthClientInformationMixed): void {
    this.client = client;
  }

  saveTokens(tokens: OAuthTokens): void {
    this.granted = tokens;
  }

  saveCodeVerifier(verifier: string): void {
    this.#verifier = verifier;
  }

  saveDiscoveryState(state: OAuthDiscoveryState): void {
    this.discovery = state;
  }

  saveResourceUrl(resource: string): void {
    this.resource = resource;
  }

  redirectToAuthorization(url: URL): void {
    this.authorizationUrl = url;
  }
}

/** A listing starts no session. A server of the older transport takes no POST at its URL, and gets a GET. */
async function challengeOf({ url, headers: fixed }: Endpoint, access: Access, signal: AbortSignal) {
  const channel = new Channel(access);
  const accept = "application/json, text/event-stream";
  const headers = mergedHeaders(fixed, new Headers({ accept, "content-type": "application/json" }));
  try {
    const body = JSON.stringify({ jsonrpc: "2.0", id: 0, method: "tools/list" });
    const posted = await channel.fetch({ url, method: "POST", headers, body, signal });
    const takesNoPost = [404, 405].includes(posted.status);
    return extractWWWAuthenticateParams(
      takesNoPost ? await channel.fetch({ url, method: "GET", headers, signal }) : posted,
    );
  } finally {
    channel.close();
  }
}

function codeIn(answer: URLSearchParams, { authorizationServerMetadata: metadata }: OAuthDiscoveryState): string {
  validateAuthorizationResponseIssuer({
    iss: answer.get("iss") ?? undefined,
    expectedIssuer: metadata?.issuer,
    issParameterSupported: metadata?.authorization_response_iss_parameter_supported === true,
  });
  const code = answer.get("code");
  if (code && !answer.has("error")) return code;
  const reason = (answer.get("error") ?? "no code").replace(/[^\w ]/g, "").slice(0, 40);
  throw new SkillcellError("unauthenticated", `The authorization server refused the login: \`${reason}\`.`);
}

async function authorize(
  endpoint: Endpoint,
  access: Access,
  request: LoginRequest,
  redirect: Redirect,
): Promise<Login> {
  const { cancellation, client, port } = request;
  const serverUrl = new URL(endpoint.url);
  const provider = new Provider(redirect, client);
  const send = authorizationFetch(access, serverUrl, cancellation.signal);
  let denied: SkillcellError | undefined;
  // The SDK guesses other URLs when discovery fails, and their errors would hide a refusal of ours.
  const fetchFn: FetchLike = (url, init) =>
    denied
      ? Promise.reject(denied)
      : send(url, init).catch((error: unknown) => {
          if (error instanceof SkillcellError && error.code === "permission_denied") denied = error;
          throw error;
        });
  const challenge = await challengeOf(endpoint, access, cancellation.signal);
  const scope = computeScopeUnion(challenge.scope, request.scope);
  const options = { serverUrl, scope, fetchFn, resourceMetadataUrl: challenge.resourceMetadataUrl };
  await auth(provider, options);
  const [discovery, authorizationUrl] = [provider.discovery as OAuthDiscoveryState, provider.authorizationUrl as URL];
  await checkLoginUrl(access, serverUrl, authorizationUrl);
  request.show(authorizationUrl);
  const answer = await redirect.answer;
  await auth(provider, {
    ...options,
    authorizationCode: codeIn(answer, discovery),
    iss: answer.get("iss") ?? undefined,
  });
  const granted = provider.granted as OAuthTokens;
  return {
    id: randomUUID(),
    url: endpoint.url,
    issuer: discovery.authorizationServerUrl,
    metadata: discovery.authorizationServerMetadata,
    resource: provider.resource,
    client: provider.client as OAuthClientInformationMixed,
    given: client && client.client_id === provider.client?.client_id ? { port } : undefined,
    scope: granted.scope ?? authorizationUrl.searchParams.get("scope") ?? undefined,
    tokens: tokensOf(granted),
  };
}

/** Takes a person through a login, and stores its tokens. */
export async function logIn(endpoint: Endpoint, access: Access, wanted: LoginRequest): Promise<Login> {
  const { logins, url } = endpoint;
  const earlier = logins.read(url);
  const request =
    earlier?.given && !wanted.client
      ? { ...wanted, client: earlier.client, port: wanted.port ?? earlier.given.port }
      : wanted;
  const redirect = await listenForRedirect(request.port);
  try {
    const login = await request.cancellation.race(authorize(endpoint, access, request, redirect));
    await logins.locked(() => logins.write(login));
    return login;
  } catch (error) {
    if (error instanceof SkillcellError) throw error;
    throw new SkillcellError("unauthenticated", `Cannot log in to \`${new URL(url).origin}\`: ${problemOf(error)}.`, {
      hint: "If the server registers no clients, give yours with `--client-id`. If it has no OAuth, send a token in `headers`.",
    });
  } finally {
    redirect.close();
  }
}
