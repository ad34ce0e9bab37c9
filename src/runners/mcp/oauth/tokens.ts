import { OAuthError, type OAuthTokens, refreshAuthorization } from "@modelcontextprotocol/client";
import { SkillcellError } from "../../../contract/errors.js";
import type { Access } from "../../../effects/net/channel.js";
import type { Login, Logins, Tokens } from "../../../policy/logins.js";
import { authorizationFetch, problemOf } from "./authorization-fetch.js";

/** A token is replaced this long before it expires, or after nine tenths of its life if that is later. */
const EARLY_MS = 60_000;
/** After one of these, the same refresh token can never work. */
const FINAL_ERRORS = [
  "invalid_grant",
  "invalid_client",
  "unauthorized_client",
  "invalid_scope",
  "unsupported_grant_type",
];

export function tokensOf({ access_token: access, refresh_token: refresh, expires_in: seconds }: OAuthTokens): Tokens {
  if (!/^[\x21-\x7e]+$/.test(access) || /<secret:|\{\{/.test(access))
    throw new SkillcellError("unavailable", "The authorization server gave a token that no header can carry.");
  const lifeMs = (seconds ?? 0) * 1000;
  return { access, refresh, renewAt: lifeMs > 0 ? Date.now() + lifeMs - Math.min(EARLY_MS, lifeMs / 10) : undefined };
}

async function refresh(login: Login, refreshToken: string, access: Access): Promise<Tokens | undefined> {
  const { issuer, metadata, client: clientInformation, resource, url } = login;
  const fetchFn = authorizationFetch(access, new URL(url));
  try {
    return tokensOf(
      await refreshAuthorization(issuer, { metadata, clientInformation, refreshToken, resource, fetchFn }),
    );
  } catch (error) {
    if (error instanceof OAuthError && FINAL_ERRORS.includes(error.code)) return undefined;
    if (error instanceof SkillcellError && error.code === "permission_denied") throw error;
    throw new SkillcellError("unavailable", `Cannot renew the login: ${problemOf(error)}.`, {
      hint: "The login is kept, and the next call tries again.",
      retryable: true,
    });
  }
}

/**
 * Returns the tokens that replace `stale`, or undefined if a person must log in again. No call can cancel this, because a
 * refresh token that was used and whose successor was not stored is lost.
 */
export function renewTokens(logins: Logins, url: string, stale: Tokens, access: Access): Promise<Tokens | undefined> {
  return logins.locked(async () => {
    const login = logins.read(url);
    const current = login?.tokens;
    const isReplaced = current?.access !== stale.access || current.renewAt !== stale.renewAt;
    if (!login || isReplaced) return current;
    if (current.refresh === undefined) return undefined;
    const tokens = await refresh(login, current.refresh, access);
    // `remove` deletes a login without the lock.
    if (logins.read(url)?.id !== login.id) return undefined;
    logins.write({ ...login, tokens });
    return tokens;
  });
}
