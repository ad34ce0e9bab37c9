import { createHash, createHmac } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { fetch } from "undici";
import { messageOf, SkillcellError } from "../contract/errors.js";
import { formatOrigin } from "../contract/origin.js";
import type { Result } from "../contract/result.js";
import { Connections } from "../effects/net/connections.js";
import { emptyGrant, type Grant } from "../policy/grant.js";
import { type AllowedUrl, allowedUrl } from "../policy/network-access.js";
import type { Setup } from "../resolution/resolver.js";

const PAUSES_MS = [0, 1000, 4000, 15_000, 60_000, 300_000];
const ATTEMPT_MS = 15_000;
const MAX_WAITING = 1000;
let waiting = 0;

/** Signs as the Standard Webhooks specification says. The key is a hash of the token, so a receiver cannot recover the token. */
function signatureHeaders(token: string | undefined, id: string, body: string): Record<string, string> {
  if (token === undefined) return { "webhook-id": id };
  const key = createHash("sha256").update(`skillcell-callback:${token}`).digest();
  const time = String(Math.floor(Date.now() / 1000));
  const signature = createHmac("sha256", key).update(`${id}.${time}.${body}`).digest("base64");
  return { "webhook-id": id, "webhook-timestamp": time, "webhook-signature": `v1,${signature}` };
}

function checked(grant: Grant, written: string): AllowedUrl {
  const url = URL.canParse(written) ? new URL(written) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password)
    throw new SkillcellError("usage", "`callback_url` must be an http or https URL, with no login in it.");
  try {
    return allowedUrl(grant, url);
  } catch {
    throw new SkillcellError("permission_denied", `No callback may go to \`${url.origin}\`.`, {
      hint: "The operator can list it under `server.callbackOrigins`.",
    });
  }
}

/** Posts once. Returns the HTTP status, or an error message. A redirect is not followed. */
async function attempt(
  grant: Grant,
  target: AllowedUrl,
  headers: Record<string, string>,
  body: string,
): Promise<number | string> {
  const connections = new Connections({ grant });
  try {
    const [dispatcher, signal] = [await connections.to(target), AbortSignal.timeout(ATTEMPT_MS)];
    return (await fetch(target.url, { method: "POST", headers, body, dispatcher, signal, redirect: "manual" })).status;
  } catch (error) {
    return messageOf(error instanceof TypeError ? (error.cause ?? error) : error);
  } finally {
    connections.close();
  }
}

/**
 * Checks a callback's URL, and returns a function that sends the result later and rejects once its retries are used up.
 * A transport that has no tokens passes `undefined` as `token`, and its callbacks are unsigned.
 */
export function callbackTo(
  { config }: Setup,
  url: string,
  token: string | undefined,
  ending: AbortSignal,
): (result: Result) => Promise<void> {
  const permissions = (config.server?.callbackOrigins ?? []).map((origin) => ({
    kind: "network" as const,
    target: formatOrigin(origin),
  }));
  const grant = { ...emptyGrant(""), permissions };
  const target = checked(grant, url);
  if (token === "")
    throw new SkillcellError("usage", "A callback is signed with a token, and this server has none.", {
      hint: "Set `SKILLCELL_TOKEN` for it.",
    });
  if (waiting >= MAX_WAITING)
    throw new SkillcellError("unavailable", "Too many callbacks wait to be sent.", { retryable: true });
  return async (result) => {
    const body = JSON.stringify(result);
    let outcome: number | string = "";
    waiting++;
    for (const pause of PAUSES_MS) {
      if (pause > 0 && (await sleep(pause, false, { signal: ending }).catch(() => true))) break;
      outcome = await attempt(
        grant,
        target,
        { "content-type": "application/json", ...signatureHeaders(token, result.run.id, body) },
        body,
      );
      if (typeof outcome === "number" && outcome < 500 && outcome !== 408 && outcome !== 429) break;
    }
    waiting--;
    if (typeof outcome === "number" && outcome < 300) return;
    throw new SkillcellError(
      "unavailable",
      `The result of ${result.run.id} did not reach \`${target.url.origin}\`: ${outcome}.`,
    );
  };
}
