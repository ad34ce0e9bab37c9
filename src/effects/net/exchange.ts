import { isUtf8 } from "node:buffer";
import { fetch, type Response } from "undici";
import { messageOf, SkillcellError, systemCode } from "../../contract/errors.js";
import { limitExceeded } from "../../contract/limits.js";
import { fillVariables, VARIABLE_TEMPLATE } from "../../contract/mcp.js";
import type { ResponseHead } from "../../contract/messages.js";
import { type AllowedUrl, allowedUrl } from "../../policy/network-access.js";
import type { EffectScope } from "../operation.js";
import { Connections } from "./connections.js";
import { RequestCount } from "./request-count.js";
import { Scrubber } from "./scrubber.js";
import { fillSecrets, hasPlaceholder, placeholderOf, secretValues } from "./secrets.js";

export interface HttpRequest {
  target: AllowedUrl;
  method: string;
  headers: [string, string][];
  body: Uint8Array | undefined;
  redirect: string;
  /** The values for `{{ env.NAME }}` in the headers. Without them, such text is sent as it is. */
  variables?: Record<string, string>;
}

/** What an exchange needs of its call, or of the `Channel` that outlasts the call. */
export interface ExchangeScope extends Pick<EffectScope, "grant" | "limits" | "config" | "traffic" | "traceparent"> {
  connections: Connections;
  requests: Pick<RequestCount, "add"> | undefined;
}

export function exchangeScopeOf(scope: EffectScope, connections = scope.use(Connections)): ExchangeScope {
  const { grant, limits, config, traffic, traceparent } = scope;
  return { grant, limits, config, traffic, traceparent, connections, requests: scope.use(RequestCount) };
}

/** A skill may not set these headers, which control the connection or could name a host other than the checked one. */
export const OUR_HEADERS = /^(?:host|connection|keep-alive|content-length|transfer-encoding|upgrade|expect|proxy-.*)$/i;

export function hasVariable(header: string): boolean {
  return header.search(VARIABLE_TEMPLATE) >= 0;
}

/** The error names no value, because a variable in a header is usually a credential. */
function withVariables(name: string, header: string, variables: Record<string, string> | undefined): string {
  if (!variables || !hasVariable(header)) return header;
  const filled = fillVariables(header, variables).trim();
  if (/^[\t\x20-\x7e]*$/.test(filled)) return filled;
  throw new SkillcellError(
    "requirement_missing",
    `A variable in the header \`${name}\` has a value that no header can carry.`,
    {
      hint: "Set it to one line of ASCII text.",
    },
  );
}

const MAX_REDIRECTS = 20;
const REDIRECTS = [301, 302, 303, 307, 308];

export function checkedUrl(scope: Pick<EffectScope, "grant">, text: string, base?: URL): AllowedUrl {
  const url = URL.canParse(text, base?.href) ? new URL(text, base) : undefined;
  if (url?.protocol === "http:" || url?.protocol === "https:") return allowedUrl(scope.grant, url);
  throw new SkillcellError(
    "permission_denied",
    `The skill may not fetch \`${text.slice(0, 200)}\`: only http and https can be fetched.`,
    {
      hint: "Read a file with `context.fs`.",
    },
  );
}

/** A header arrives as one character for each byte. Bytes that are not UTF-8 go back to the server as they came. */
function decodeLocation(header: string): string {
  const bytes = Buffer.from(header, "latin1");
  if (isUtf8(bytes)) return bytes.toString();
  return header.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);
}

/**
 * Returns the request that follows a redirect, by the rules of the Fetch standard. Credentials are not sent to another
 * origin.
 */
function redirected(request: HttpRequest, status: number, target: AllowedUrl): HttpRequest {
  const becomesGet = status === 303 ? request.method !== "HEAD" : status <= 302 && request.method === "POST";
  const isElsewhere = target.url.origin !== request.target.url.origin;
  const isCredential = (name: string, value: string) =>
    /^(?:authorization|cookie)$/i.test(name) || hasPlaceholder(value) || (request.variables && hasVariable(value));
  const isKept = ([name, value]: [string, string]) =>
    !(becomesGet && /^content-/i.test(name)) && !(isElsewhere && isCredential(name, value));
  const headers = request.headers.filter(isKept);
  return becomesGet ? { ...request, target, headers, method: "GET", body: undefined } : { ...request, target, headers };
}

/** One request and its response, redirects and body included. */
export class HttpExchange {
  readonly #scope: ExchangeScope;
  readonly #controller = new AbortController();
  readonly #scrubber: Scrubber;
  readonly #timer: NodeJS.Timeout | undefined;
  #origin = "";
  #body: ReadableStreamDefaultReader<Uint8Array> | undefined;

  constructor(scope: ExchangeScope) {
    const { limits, grant, config } = scope;
    this.#scope = scope;
    this.#scrubber = new Scrubber(secretValues(grant, config).map(([name, value]) => [value, placeholderOf(name)]));
    const expire = () => this.#controller.abort(limitExceeded("requestTimeout", limits));
    this.#timer = limits.requestTimeout === undefined ? undefined : setTimeout(expire, limits.requestTimeout);
  }

  async send(first: HttpRequest): Promise<ResponseHead> {
    let request = first;
    for (let hops = 0; ; hops++) {
      const response = await this.#guard(this.#hop(request));
      const location = REDIRECTS.includes(response.status) ? response.headers.get("location") : null;
      if (location === null || request.redirect === "manual") return this.#headOf(response, request, hops > 0);
      await this.#guard(response.body?.cancel());
      if (hops === MAX_REDIRECTS || request.redirect === "error") {
        throw new SkillcellError(
          "unavailable",
          `\`${this.#origin}\` redirects ${hops > 0 ? "without end" : "the request"}.`,
        );
      }
      const target = await this.#guard(
        Promise.resolve().then(() => this.#locate(decodeLocation(location), request.target.url)),
      );
      this.#scope.requests?.add();
      request = redirected(request, response.status, target);
    }
  }

  /** Returns the next chunk of the body, or `null` at the end. */
  async read(): Promise<Uint8Array | null> {
    while (this.#body) {
      const next = await this.#guard(this.#body.read());
      if (!next || next.done) this.#body = undefined;
      this.#scope.traffic.bytesReceived += next?.value?.length ?? 0;
      const bytes = next?.value ? this.#scrubber.chunk(next.value) : this.#scrubber.end();
      if (bytes.length > 0) return bytes;
    }
    return null;
  }

  /** Replaces these values too, in all that is still to be read. */
  hide(pairs: [value: string, placeholder: string][]): void {
    this.#scrubber.add(pairs);
  }

  close(): void {
    clearTimeout(this.#timer);
    this.#controller.abort(new SkillcellError("skill_failed", "The request was given up."));
  }

  async #hop({ target, method, headers, body, variables }: HttpRequest): Promise<Response> {
    const { grant, config } = this.#scope;
    const { signal } = this.#controller;
    this.#origin = target.url.origin;
    const filled = headers.map(([name, value]): [string, string] => [
      name,
      withVariables(name, fillSecrets(value, target.url, grant, config), variables),
    ]);
    const aborted = new Promise<never>((_resolve, reject) =>
      signal.addEventListener("abort", () => reject(signal.reason)),
    );
    const dispatcher = await Promise.race([this.#scope.connections.to(target), aborted]);
    const { traffic, traceparent } = this.#scope;
    traffic.bytesSent += body?.length ?? 0;
    if (traceparent && !headers.some(([name]) => name.toLowerCase() === "traceparent"))
      filled.push(["traceparent", traceparent]);
    return fetch(target.url, { method, headers: filled, body, dispatcher, signal, redirect: "manual" });
  }

  #locate(location: string, base: URL): AllowedUrl {
    if (URL.canParse(location, base.href)) return checkedUrl(this.#scope, location, base);
    const shown = this.#scrubber.text(location).slice(0, 200);
    throw new SkillcellError("unavailable", `\`${this.#origin}\` redirects to \`${shown}\`, which is not a URL.`, {
      hint: "The server's `Location` header is invalid.",
    });
  }

  #headOf(response: Response, { target }: HttpRequest, wasRedirected: boolean): ResponseHead {
    const clean = (text: string) => this.#scrubber.text(text);
    this.#body = response.body?.getReader() as ReadableStreamDefaultReader<Uint8Array> | undefined;
    return {
      status: response.status,
      statusText: clean(response.statusText),
      headers: Array.from(response.headers, ([name, value]) => [name, clean(value)]),
      url: clean(target.url.href),
      redirected: wasRedirected,
      hasBody: this.#body !== undefined,
    };
  }

  /** An error can quote a server's text and reaches the skill, so secrets are scrubbed from errors too. */
  async #guard<Value>(work: Value | Promise<Value>): Promise<Value> {
    try {
      return await work;
    } catch (error) {
      const cause = this.#controller.signal.reason ?? (error instanceof TypeError ? (error.cause ?? error) : error);
      const clean = (text: string) => this.#scrubber.text(text);
      if (cause instanceof SkillcellError) {
        const details = JSON.parse(clean(JSON.stringify(cause.details))) as Record<string, unknown>;
        throw new SkillcellError(cause.code, clean(cause.message), {
          hint: clean(cause.hint),
          retryable: cause.retryable,
          details,
        });
      }
      const code = systemCode(cause);
      const isCertificate = /CERT|SIGNATURE/.test(code ?? "");
      throw new SkillcellError(
        "unavailable",
        clean(`Cannot fetch from \`${this.#origin}\`: ${messageOf(cause) || code}.`),
        {
          hint: isCertificate
            ? "Name a file of extra certificates in `NODE_EXTRA_CA_CERTS`."
            : "Check that the server is up.",
          retryable: code !== undefined && !isCertificate,
          details: { cause: code },
        },
      );
    }
  }
}
