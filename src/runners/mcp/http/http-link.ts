import { setTimeout as sleep } from "node:timers/promises";
import { INTERNAL_ERROR } from "@modelcontextprotocol/client";
import type { Cancellation } from "../../../contract/cancellation.js";
import { messageOf, SkillcellError } from "../../../contract/errors.js";
import { type Limits, limitExceeded } from "../../../contract/limits.js";
import { asMessage, isRequest, type McpMessage, parseMessage } from "../../../contract/mcp.js";
import { statusError } from "../../remote/checked-fetch.js";
import type { Execution } from "../../runner.js";
import type { ServerLink } from "../link.js";
import { asCodedError } from "../tool.js";
import { watched } from "./body-watch.js";
import { withoutPlaceholders } from "./param-headers.js";
import { answerIn, errorFor, Refused, showsExpiry } from "./refusal.js";
import type { Endpoint, ServerFetch } from "./server-fetch.js";
import { SseWire } from "./sse-wire.js";
import { StreamableWire } from "./streamable-wire.js";
import { type Outgoing, revisionOf, type Wire, type WireOwner } from "./wire.js";

/** How long the server has to end its session. Clients wait about two seconds for Skillcell. */
const CLOSE_MS = 1500;
/** A server ends a stream after its answer, which frees the connection for another request. One that does not is cut off. */
const LINGER_MS = 1000;
/** With these statuses, a server says that it does not take such a request at this URL. */
const NOT_TAKEN = [400, 404, 405];
/** These requests only prepare a call, so they can be sent a second time. */
const PREPARATION = ["server/discover", "initialize", "tools/list", "ping"];
const LISTEN = "subscriptions/listen";

function unansweredError(): SkillcellError {
  return new SkillcellError("unavailable", "The MCP server ended its response before it had answered.", {
    hint: "The tool may have run. Check the server, and the timeout of any proxy before it.",
  });
}

/** One session with a server over HTTP. It never starts a second: once the session is lost, the link is gone. */
export class HttpLink implements ServerLink {
  onMessage: ServerLink["onMessage"];
  onText: ServerLink["onText"];
  readonly gone: Promise<void>;
  /** Why the link ended, unless it was closed. */
  failure: SkillcellError | undefined;
  /** Whether the server has answered any request with a result. */
  hasAnswered = false;
  readonly #endpoint: Endpoint;
  readonly #http: ServerFetch;
  readonly #limits: Limits;
  readonly #owner: WireOwner;
  /** The calls that are running, and for each how many of its requests the server may have acted on. */
  readonly #calls = new Map<Cancellation | undefined, { execution: Execution; delivered: number }>();
  readonly #open = new Map<unknown, Outgoing>();
  readonly #sending = new Set<Promise<void>>();
  /** The server's own text of the answers that parsing would change, by their ids. */
  readonly #exact = new Map<unknown, string>();
  #wire: Wire;
  /** A server may refuse requests until it has been told that the handshake is over. */
  #initialized: Promise<void> | undefined;
  #ending: Promise<void> | undefined;
  #markGone: () => void = () => undefined;

  constructor(endpoint: Endpoint, http: ServerFetch, limits: Limits, listens: boolean) {
    this.#endpoint = endpoint;
    this.#http = http;
    this.#limits = limits;
    this.gone = new Promise((resolve) => (this.#markGone = resolve));
    this.#owner = {
      url: new URL(endpoint.url),
      listens,
      fetch: (url, init, outgoing) => this.#fetch(String(url), init ?? {}, outgoing),
      receive: (message) => this.#receive(message),
      unanswered: (outgoing, cause) => this.#unanswered(outgoing, cause),
      lose: () => this.#lose(unansweredError()),
    };
    this.#wire = endpoint.transport === "sse" ? new SseWire(this.#owner) : new StreamableWire(this.#owner);
  }

  get isAlive(): boolean {
    return this.#ending === undefined;
  }

  get isIdle(): boolean {
    return this.#calls.size === 0;
  }

  get hasSession(): boolean {
    return this.hasAnswered && this.#wire.hasSession;
  }

  /** Makes the call's requests its effects. The returned function ends that, and says whether the call may have had any result. */
  enter(execution: Execution): () => boolean {
    const call = { execution, delivered: 0 };
    this.#calls.set(execution.cancellation, call);
    return () => {
      this.#calls.delete(execution.cancellation);
      return call.delivered > 0;
    };
  }

  send(message: McpMessage, line: string, waiter?: Cancellation): void {
    if (!this.isAlive) return;
    if (message.method === "notifications/cancelled" && !this.#giveUp(message.params?.requestId)) return;
    const outgoing: Outgoing = { message, line, waiter };
    if (isRequest(message)) this.#open.set(message.id, outgoing);
    const sending: Promise<void> = this.#deliver(outgoing)
      .catch((error: unknown) => this.#onError(outgoing, error))
      .then(() => void this.#sending.delete(sending));
    this.#sending.add(sending);
    if (message.method === "notifications/initialized") this.#initialized = sending;
  }

  /** Lets the last notifications arrive, and ends the session. If the server cannot be told, it expires the session itself. */
  close(): Promise<void> {
    return this.#end(() => Promise.all(this.#sending).then(() => this.#wire.terminate()));
  }

  kill(): void {
    this.close();
  }

  /** A link uses no CPU while it is idle, so a pool has nothing to check. */
  inspect(): void {
    return;
  }

  async #deliver(outgoing: Outgoing): Promise<void> {
    const { message } = outgoing;
    await this.#initialized;
    if (isRequest(message) && !this.#isOpen(outgoing)) return;
    this.#count(outgoing, 1);
    try {
      await this.#wire.send(outgoing);
    } catch (error) {
      const mayBeOlder = error instanceof Refused && NOT_TAKEN.includes(error.status) && !this.hasAnswered;
      if (!mayBeOlder || message.method !== "initialize" || this.#wire instanceof SseWire) throw error;
      // The specification has a client try the older transport when a server refuses the POST of `initialize`.
      const older = new SseWire(this.#owner);
      await older.open().catch((problem: unknown) => {
        throw problem instanceof SkillcellError ? problem : error;
      });
      this.#wire = older;
      await older.send(outgoing);
    }
  }

  async #fetch(url: string, { method = "GET", headers, signal }: RequestInit, outgoing?: Outgoing): Promise<Response> {
    const isEndless = outgoing ? outgoing.message.method === LISTEN : method === "GET";
    const response = await this.#http.send({
      url,
      method,
      headers: withoutPlaceholders(new Headers(headers)),
      body: method === "POST" ? outgoing?.line : undefined,
      signal,
      isEndless,
      carryOut: isEndless ? undefined : this.#callOf(outgoing?.waiter)?.carryOut,
    });
    const body = watched(response, {
      maxBytes: this.#limits.output,
      isForEachEvent: isEndless,
      onTooLarge: () => {
        const error = limitExceeded("output", this.#limits);
        if (outgoing) this.#fail(outgoing, error);
        else this.#lose(error);
        return error;
      },
      onExact: (text) => {
        const { id, method: asked } = parseMessage(text) ?? {};
        if (asked === undefined && this.#open.has(id)) this.#exact.set(id, text);
      },
    });
    if (method === "POST" && !body.ok) throw new Refused(body.status, await body.text());
    return body;
  }

  /** A request that no call waits for, such as a repeated handshake, is recorded with the one call that is running. */
  #callOf(waiter: Cancellation | undefined): Execution | undefined {
    const [only] = waiter && this.#calls.size === 1 ? this.#calls.values() : [];
    const { execution } = this.#calls.get(waiter) ?? only ?? {};
    return execution?.cancellation.reason ? undefined : execution;
  }

  #receive(value: unknown): void {
    const parsed = asMessage(value);
    if (!parsed) return;
    const exact = parsed.method === undefined ? this.#exact.get(parsed.id) : undefined;
    const request = parsed.method === undefined ? this.#open.get(parsed.id) : undefined;
    if (request) {
      this.hasAnswered ||= parsed.result !== undefined;
      this.#forget(request);
      if (request.stop) setTimeout(request.stop, LINGER_MS).unref();
    }
    this.onMessage?.((exact && parseMessage(exact)) || parsed, exact ?? JSON.stringify(parsed));
  }

  #isOpen(outgoing: Outgoing): boolean {
    return this.#open.get(outgoing.message.id) === outgoing;
  }

  #forget({ message: { id } }: Outgoing): void {
    this.#open.delete(id);
    this.#exact.delete(id);
  }

  #count({ message, waiter }: Outgoing, change: number): void {
    const call = this.#calls.get(waiter);
    if (call && !PREPARATION.includes(message.method ?? "")) call.delivered += change;
  }

  /** Closes a request's stream. Returns whether the server must also be told, which from 2026-07-28 it need not. */
  #giveUp(id: unknown): boolean {
    const request = this.#open.get(id);
    if (!request) return false;
    this.#forget(request);
    request.stop?.();
    return revisionOf(request.message) === undefined;
  }

  #onError(outgoing: Outgoing, error: unknown): void {
    const answer = error instanceof Refused ? answerIn(error, outgoing.message) : undefined;
    if (!(error instanceof Refused)) this.#fail(outgoing, asCodedError(error));
    else if (this.hasSession && showsExpiry(error, answer !== undefined)) {
      this.#count(outgoing, -1);
      this.#lose(new SkillcellError("unavailable", "The MCP server has ended the session.", { retryable: true }));
    } else if (answer) this.#receive(answer);
    else this.#fail(outgoing, statusError(this.#endpoint.url, error.status));
  }

  /** A limit or a missing login explains a broken stream better than the stream's end does. */
  #unanswered(outgoing: Outgoing, cause: unknown): void {
    const error = cause === undefined ? undefined : asCodedError(cause);
    if (this.#isOpen(outgoing)) this.#fail(outgoing, error && error.code !== "unavailable" ? error : unansweredError());
  }

  #fail(outgoing: Outgoing, error: SkillcellError): void {
    const { message, waiter } = outgoing;
    if (!isRequest(message)) {
      if (message.method === "notifications/initialized") this.#lose(error);
      else if (this.isAlive) this.onText?.(`skillcell: A message did not reach the server. ${messageOf(error)}\n`);
      return;
    }
    if (!this.#isOpen(outgoing)) return;
    this.#forget(outgoing);
    outgoing.stop?.();
    // The client stops waiting for this one only when it is answered.
    if (message.method === LISTEN) this.#receive(errorFor(message, INTERNAL_ERROR, error.message));
    else waiter?.cancel(error);
    // A session whose setup could not be repeated is not the one that the client asked for.
    if (!this.#calls.has(waiter) && ["initialize", "logging/setLevel", "resources/subscribe"].includes(message.method))
      this.#lose(error);
  }

  /** The requests under way get a moment to be refused too, so that their calls know that they did not run. */
  #lose(error: SkillcellError): void {
    if (this.isAlive) this.failure = error;
    this.#end(() => Promise.all(this.#sending));
  }

  #end(lastWork: () => Promise<unknown>): Promise<void> {
    this.#ending ??= (async () => {
      const deadline = new AbortController();
      await Promise.race([Promise.allSettled([lastWork()]), sleep(CLOSE_MS, undefined, deadline)]);
      deadline.abort();
      const open = [...this.#open.values()];
      this.#open.clear();
      for (const { stop } of open) stop?.();
      this.#wire.close();
      await this.#http.close();
      this.#markGone();
    })();
    return this.#ending;
  }
}
