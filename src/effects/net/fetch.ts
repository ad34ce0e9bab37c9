import { SkillcellError } from "../../contract/errors.js";
import type { ResponseHead } from "../../contract/messages.js";
import { KB } from "../../contract/units.js";
import type { CannedResponse } from "../../sandbox/jail/network/route.js";
import { DRY_RUN_RESPONSE } from "../mode.js";
import type { Args, Capability, EffectScope, Resource } from "../operation.js";
import { checkedUrl, exchangeScopeOf, HttpExchange, type HttpRequest, OUR_HEADERS } from "./exchange.js";
import { RequestCount } from "./request-count.js";
import { checkSecrets, fillSecrets } from "./secrets.js";

const CHUNK_BYTES = 256 * KB;
/** Bounds the unread responses of a call, because each holds a socket on the host. */
const MAX_UNREAD = 256;

type Body = Pick<HttpExchange, "read" | "close">;

/** The open responses of a call, keyed by the handles that the guest chose. */
class Responses implements Resource {
  readonly #open = new Map<number, Body>();

  add<Kind extends Body>(handle: number, body: Kind): Kind {
    this.drop(handle);
    this.#open.set(handle, body);
    if (this.#open.size > MAX_UNREAD) this.drop(this.#open.keys().next().value as number);
    return body;
  }

  async read(handle: number): Promise<Uint8Array | null> {
    const body = this.#open.get(handle);
    if (!body)
      throw new SkillcellError("skill_failed", `This response is closed. A call may leave ${MAX_UNREAD} unread.`);
    const chunk = await body.read();
    if (!chunk) this.drop(handle);
    return chunk;
  }

  drop(handle: number): void {
    this.#open.get(handle)?.close();
    this.#open.delete(handle);
  }

  close(): void {
    for (const handle of this.#open.keys()) this.drop(handle);
  }
}

function requestOf(args: Args, scope: EffectScope): HttpRequest {
  const headers = args.any("headers");
  const isPair = (pair: unknown) => Array.isArray(pair) && typeof pair[0] === "string" && typeof pair[1] === "string";
  if (!Array.isArray(headers) || !headers.every(isPair)) args.refuse("headers", "pairs of strings");
  return {
    target: checkedUrl(scope, args.text("url")),
    method: args.text("method"),
    headers: (headers as [string, string][]).filter(([name]) => !OUR_HEADERS.test(name)),
    body: args.has("body") ? args.bytes("body") : undefined,
    redirect: args.text("redirect"),
    variables: args.has("fillsVariables") ? scope.jailSetup.env : undefined,
  };
}

/** Answers a request with a response that no server sent. */
export function cannedResponse(
  scope: EffectScope,
  handle: number,
  url: string,
  { body, redirectedTo, fault, ...head }: CannedResponse,
): ResponseHead {
  let at = 0;
  const read = async () => {
    at += CHUNK_BYTES;
    if (at - CHUNK_BYTES < body.length) return body.subarray(at - CHUNK_BYTES, at);
    if (fault) throw fault;
    return null;
  };
  scope.use(Responses).add(handle, { read, close: () => (at = body.length) });
  const hasBody = ![204, 205, 304].includes(head.status);
  return { ...head, url: redirectedTo ?? url, redirected: redirectedTo !== undefined, hasBody };
}

export const CAPABILITIES: Record<string, Capability> = {
  fetch(args, scope) {
    const handle = args.count("handle");
    const request = requestOf(args, scope);
    const { url } = request.target;
    const responses = scope.use(Responses);
    for (const [, value] of request.headers) {
      if (scope.isMocked) checkSecrets(value, url, scope.grant);
      else fillSecrets(value, url, scope.grant, scope.config);
    }
    scope.use(RequestCount).add();
    return {
      effect: { type: "fetch", target: url.href, method: request.method, bytes: request.body?.length ?? 0 },
      async run() {
        const head = await responses.add(handle, new HttpExchange(exchangeScopeOf(scope))).send(request);
        if (!head.hasBody) responses.drop(handle);
        return head;
      },
      pretend: () => cannedResponse(scope, handle, url.href, DRY_RUN_RESPONSE),
    };
  },
  "fetch.read": (args, scope) => ({ run: () => scope.use(Responses).read(args.count("handle")) }),
  "fetch.cancel": (args, scope) => ({ run: () => scope.use(Responses).drop(args.count("handle")) }),
};
