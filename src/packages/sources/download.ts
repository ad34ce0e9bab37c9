import { messageOf, SkillcellError } from "../../contract/errors.js";
import { formatSize } from "../../contract/units.js";
import { isOnGitHost, withoutCredentials } from "./address.js";

export async function readBody(
  body: AsyncIterable<Uint8Array | string>,
  maxBytes: number,
  label: string,
): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (size > maxBytes) {
      throw new SkillcellError("resource_exhausted", `\`${label}\` is larger than ${formatSize(maxBytes)}.`, {
        details: { limit: "size" },
      });
    }
    chunks.push(Buffer.from(chunk));
  }
  return Buffer.concat(chunks);
}

/** GitHub reports its rate limit with 403 as well as 429, and tells the two kinds of 403 apart only by the headers. */
export function rateLimitError(
  label: string,
  status: number,
  headers: Pick<Headers, "get">,
): SkillcellError | undefined {
  const after = headers.get("retry-after");
  const isSpent = headers.get("x-ratelimit-remaining") === "0";
  if (status !== 429 && !(status === 403 && (isSpent || after !== null))) return undefined;
  const reset = isSpent ? Number(headers.get("x-ratelimit-reset") ?? Number.NaN) * 1000 : Number.NaN;
  const time = new Date(after === null ? reset : /^\d+$/.test(after) ? Date.now() + Number(after) * 1000 : after);
  const retryAt = Number.isNaN(time.getTime()) ? undefined : time.toISOString();
  const isGitHub = isOnGitHost(label) || label.includes("/repos/") || headers.get("x-github-request-id") !== null;
  return new SkillcellError(
    "unavailable",
    `\`${label}\` refused the request for its rate limit, with status ${status}.`,
    {
      hint: `Try again ${retryAt ? `after ${retryAt}` : "later"}.${isGitHub ? " With `GITHUB_TOKEN` set, GitHub allows more requests." : ""}`,
      retryable: true,
      details: { retryAt },
    },
  );
}

/** A credential, in the URL or the headers, does not follow a redirect to another origin. */
export async function download(
  address: string,
  maxBytes: number,
  signal: AbortSignal,
  given: Record<string, string> = {},
): Promise<Buffer> {
  const { EnvHttpProxyAgent, fetch } = (await import("undici")).default;
  const label = withoutCredentials(address);
  const dispatcher = new EnvHttpProxyAgent({ proxyTunnel: false, headersTimeout: 60_000, bodyTimeout: 60_000 });
  try {
    const url = new URL(address);
    const login = url.username && Buffer.from(decodeURIComponent(`${url.username}:${url.password}`)).toString("base64");
    const headers = { "user-agent": "skillcell", ...(login && { authorization: `Basic ${login}` }), ...given };
    Object.assign(url, { username: "", password: "" });
    const { ok, status, body, headers: answered } = await fetch(url, { dispatcher, headers, signal });
    if (ok && body) return await readBody(body, maxBytes, label);
    throw (
      rateLimitError(label, status, answered) ??
      new SkillcellError(status === 404 ? "not_found" : "unavailable", `\`${label}\` answered with status ${status}.`, {
        hint: "Check the address, and any login that it needs.",
        retryable: status >= 500,
      })
    );
  } catch (error) {
    if (error instanceof SkillcellError) throw error;
    const reason = messageOf((error as Error).cause ?? error);
    throw new SkillcellError("unavailable", `Cannot fetch \`${label}\`: ${reason}.`, {
      hint: "Check the address and the network.",
      retryable: true,
    });
  } finally {
    await dispatcher.destroy();
  }
}
