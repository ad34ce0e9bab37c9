import { SkillcellError } from "../../contract/errors.js";
import { limitExceeded } from "../../contract/limits.js";
import type { ResponseHead } from "../../contract/messages.js";
import { hasVariable } from "../../effects/net/exchange.js";
import type { Execution } from "../runner.js";

export type Post = (url: string, headers: Headers, body: string | undefined, method?: string) => Promise<Response>;

/** The manifest's headers, and then the protocol's own. */
export function mergedHeaders(fixed: Record<string, string>, given: Headers): [string, string][] {
  const own = Object.entries(fixed).map(([name, value]) => [name.toLowerCase(), value] as const);
  return [...new Map([...own, ...given])];
}

/**
 * Returns a function that sends requests as checked effects, like a skill's own `fetch`. Responses count toward
 * `limits.output`.
 */
export function checkedFetch({ perform, limits, cancellation }: Execution, fixed: Record<string, string>): Post {
  let [lastHandle, received] = [0, 0];
  // The effect fills the variables in, so that a journal holds only their names.
  const variables = Object.values(fixed).some(hasVariable) && { fillsVariables: true };
  return async (url, given, body, method = "POST") => {
    const handle = ++lastHandle;
    const headers = mergedHeaders(fixed, given);
    const head = (await perform("fetch", {
      handle,
      url,
      method,
      headers,
      body,
      redirect: "follow",
      ...variables,
    })) as ResponseHead;
    async function pull(controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> {
      const chunk = (await perform("fetch.read", { handle })) as Uint8Array | null;
      received += chunk?.length ?? 0;
      if (received > limits.output) cancellation.cancel(limitExceeded("output", limits));
      cancellation.throwIfCancelled();
      if (chunk) controller.enqueue(chunk);
      else controller.close();
    }
    const stream = head.hasBody ? new ReadableStream({ pull }, { highWaterMark: 0 }) : null;
    return new Response(stream, { status: Math.min(head.status, 599), headers: head.headers });
  };
}

export function statusError(url: string, status: number): SkillcellError {
  const isLogin = status === 401 || status === 403;
  return new SkillcellError("unavailable", `\`${new URL(url).origin}\` answered with status ${status}.`, {
    hint: isLogin
      ? "Give it a token as `Authorization: Bearer <secret:NAME>`, in the manifest's `headers` or by `adopt --header`."
      : "Check the URL, and that the server is up.",
    retryable: status === 429 || status >= 500,
    details: { status },
  });
}
