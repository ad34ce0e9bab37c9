import type { ResponseHead } from "../../contract/messages.js";
import type { EffectScope } from "../operation.js";
import { Connections } from "./connections.js";
import { checkedUrl, type ExchangeScope, exchangeScopeOf, HttpExchange, OUR_HEADERS } from "./exchange.js";

/** What decides where requests may go, and which secrets and variables they may carry. */
export type Access = Pick<EffectScope, "grant" | "limits" | "config"> & { variables: Record<string, string> };

export interface ChannelRequest {
  url: string;
  method: string;
  headers: [string, string][];
  body?: string;
  signal?: AbortSignal | null;
  redirect?: "manual";
  /** Set for a stream that stays open, to which `limits.requestTimeout` does not apply. */
  isEndless?: boolean;
  /** Records and counts the request as an effect of a call. Absent between calls. */
  carryOut?: EffectScope["carryOut"];
}

/** A shorter value is too likely to be an ordinary word. */
const SHORTEST_TOKEN = 8;
/** Older tokens than these have long been replaced. */
const MAX_TOKENS = 8;
const TOKEN_MARK = "<hidden:token>";

export function accessOf({ grant, limits, config, jailSetup }: EffectScope): Access {
  return { grant, limits, config, variables: jailSetup.env };
}

/**
 * HTTP requests whose connections and responses outlast a call. Each request, redirect and address passes the same checks
 * as a skill's own `fetch`. A channel serves one grant, so its owner must close it when the grant changes.
 */
export class Channel {
  /** The owner replaces this at each call, so that a changed secret setting applies at once. */
  access: Access;
  readonly #connections: Connections;
  readonly #open = new Set<HttpExchange>();
  #tokens: [value: string, placeholder: string][] = [];

  /** No socket of a channel keeps the process running, so whoever waits for a response must hold a timer. */
  constructor(access: Access) {
    this.access = access;
    this.#connections = new Connections(access, false);
  }

  /** Keeps a token out of every response and error, including the streams that are already open. */
  hide(token: string | undefined): void {
    if (!token || token.length < SHORTEST_TOKEN || this.#tokens.some(([value]) => value === token)) return;
    this.#tokens = [...this.#tokens.slice(1 - MAX_TOKENS), [token, TOKEN_MARK]];
    for (const exchange of this.#open) exchange.hide([[token, TOKEN_MARK]]);
  }

  async fetch(request: ChannelRequest): Promise<Response> {
    const { url, method, body = "", carryOut } = request;
    const connections = this.#connections;
    if (!carryOut) {
      const traffic = { requests: 0, bytesSent: 0, bytesReceived: 0 };
      return this.#prepare(request, {
        ...this.access,
        traffic,
        connections,
        traceparent: undefined,
        requests: undefined,
      })();
    }
    const effect = { type: "fetch", target: url, method, bytes: Buffer.byteLength(body) };
    const operation = (scope: EffectScope) => ({
      effect,
      run: this.#prepare(request, exchangeScopeOf(scope, connections)),
    });
    return (await carryOut(operation, "fetch", { url })) as Response;
  }

  close(): void {
    for (const exchange of this.#open) exchange.close();
    this.#open.clear();
    this.#connections.close();
  }

  /** Checks a request, and returns the function that sends it. */
  #prepare(request: ChannelRequest, scope: ExchangeScope): () => Promise<Response> {
    const { method, body, signal, redirect = "follow", isEndless } = request;
    const target = checkedUrl(scope, request.url);
    const headers = request.headers.filter(([name]) => !OUR_HEADERS.test(name));
    scope.requests?.add();
    return async () => {
      signal?.throwIfAborted();
      const limits = isEndless ? { ...scope.limits, requestTimeout: undefined } : scope.limits;
      const exchange = new HttpExchange({ ...scope, limits });
      const close = () => {
        signal?.removeEventListener("abort", close);
        this.#open.delete(exchange);
        exchange.close();
      };
      exchange.hide(this.#tokens);
      this.#open.add(exchange);
      signal?.addEventListener("abort", close);
      try {
        const bytes = body === undefined ? undefined : Buffer.from(body);
        const { variables } = this.access;
        return responseOf(
          await exchange.send({ target, method, headers, body: bytes, redirect, variables }),
          exchange,
          close,
        );
      } catch (error) {
        // The server may have moved to another address.
        if (!signal?.aborted) this.#connections.forget();
        close();
        throw error;
      }
    };
  }
}

function responseOf(head: ResponseHead, exchange: HttpExchange, close: () => void): Response {
  async function pull(controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> {
    const chunk = await exchange.read().catch((error: unknown) => {
      close();
      throw error;
    });
    if (chunk) return controller.enqueue(chunk);
    close();
    controller.close();
  }
  if (!head.hasBody) close();
  const stream = head.hasBody ? new ReadableStream({ pull, cancel: close }, { highWaterMark: 0 }) : null;
  return new Response(stream, { status: Math.min(head.status, 599), headers: head.headers });
}
