import { cancelledError, messageOf } from "../../../contract/errors.js";
import { isRecord } from "../../../contract/json.js";
import { isRequest, type McpMessage, type McpRequest, type RequestId } from "../../../contract/mcp.js";
import type { Result } from "../../../contract/result.js";
import type { Connection, Relayed, ServerLink } from "../../../runners/mcp/link.js";
import type { Execution } from "../../../runners/runner.js";
import { createCall, type Host, startCall } from "../../../runtime/index.js";
import { answerFor, errorAnswer, RPC_ERRORS } from "./answers.js";
import { type Client, Forwarder, type OpenRequest } from "./forwarder.js";
import type { Received } from "./session.js";
import { opensConnection } from "./start-cache.js";

/*
 * `skillcell mcp <name>` stands between one client and one server, and passes their JSON-RPC messages on as they are. It
 * therefore needs to know no revision of the protocol, and loses nothing that a later one adds.
 *
 * - Each request of the client is a call on the call path, which authorizes it, starts the server if need be, and records it.
 * - `forwarder.ts` does that call's work, and passes on all other messages.
 * - `tool-list.ts` withholds the tools that differ from their pins, and `mediation.ts` limits roots and sampling.
 * - `handshake.ts` sets up a server that had to be started again, and `answers.ts` adds what the client must know.
 */

/** These requests are a user's work. Any other is routine, and is recorded only if it fails or has an effect. */
const WORK = ["tools/call", "resources/read", "prompts/get"];

export class Relay implements Connection {
  keepsRunning = false;
  server: Connection["server"];
  readonly #host: Host;
  readonly #reference: string;
  readonly #client: Client;
  readonly #open = new Map<RequestId, OpenRequest>();
  readonly #forwarder: Forwarder;
  readonly #running = new Set<Promise<unknown>>();
  /** Settles once the client's earlier messages have reached the server. Absent if they all have. */
  #order: Promise<void> | undefined;
  #waking: Promise<unknown> | undefined;
  /**
   * The `background` call that has resumed a paused server. A request waits for its end, because a write is recorded under
   * every call that is open at the time.
   */
  #resumed: Promise<unknown> | undefined;

  constructor(host: Host, reference: string, client: Client) {
    this.#host = host;
    this.#reference = reference;
    this.#client = client;
    this.#forwarder = new Forwarder(host, reference, client, this, this.#open);
  }

  /** Takes one message of the client. */
  receive({ message, line }: Received): void {
    if (isRequest(message)) this.#track(this.#onRequest(message, line));
    else if (message.method === undefined) this.#forwarder.answer(message, line);
    else if (message.method === "notifications/cancelled") this.#cancel(message.params?.requestId as RequestId);
    else this.#track(this.#onNotification(message, line));
  }

  readonly wake = (): Promise<unknown> => {
    if (!this.server?.isAlive) return Promise.resolve();
    this.#waking ??= new Promise((resolve) => {
      const exchange = async (link: ServerLink, execution: Execution) => {
        const session = await this.#forwarder.sessionOn(link, execution);
        resolve(undefined);
        await session.catchUp();
        this.#waking = undefined;
        return null;
      };
      const conclude = (result: Result) => {
        resolve(undefined);
        if (result.ok) return;
        this.#waking = undefined;
        this.#client.warn(`${result.error.message} ${result.error.hint}`);
      };
      const wasPaused = this.server?.isPaused;
      const ended = this.#track(this.#call({ name: "background", isRoutine: true, exchange }, {}).then(conclude));
      if (wasPaused) this.#resumed = ended;
    });
    return this.#waking;
  };

  /** Settles once no request is open. */
  async drained(): Promise<void> {
    while (this.#running.size > 0) await Promise.all(this.#running);
  }

  /** Cancels the open requests, and lets the server save its work and end. */
  async close(): Promise<void> {
    this.#forwarder.close();
    for (const id of [...this.#open.keys()]) this.#cancel(id);
    const exchange = (link: ServerLink) => link.close().then(() => null);
    if (this.server?.isAlive) await this.#call({ name: "close", isRoutine: true, exchange }, {});
  }

  /** Counts `work` as open until it settles. The returned promise never rejects. */
  #track(work: Promise<unknown>): Promise<unknown> {
    const tracked: Promise<unknown> = work
      .catch((error: unknown) => this.#client.warn(messageOf(error)))
      .then(() => this.#running.delete(tracked));
    this.#running.add(tracked);
    return tracked;
  }

  #write(message: McpMessage): void {
    this.#client.write(JSON.stringify(message));
  }

  /** Returns what to wait for before a message goes on, and a function to call once it has. */
  #takePlace(): [earlier: Promise<void> | undefined, markSent: () => void] {
    const earlier = this.#order;
    let resolve: () => void;
    const own = new Promise<void>((settle) => (resolve = settle));
    this.#order = own;
    const markSent = () => {
      if (this.#order === own) this.#order = undefined;
      resolve();
    };
    return [earlier, markSent];
  }

  async #call(relayed: Omit<Relayed<Execution>, "connection">, input: unknown, open?: OpenRequest): Promise<Result> {
    const meta = open?.message.params?._meta;
    const call = createCall(this.#host, this.#reference, {
      door: "mcp",
      isOnStdio: true,
      park: true,
      traceparent: isRecord(meta) && typeof meta.traceparent === "string" ? meta.traceparent : undefined,
      // All calls share one process, so they need no slot each. A limit on them could stop calls that wait for each other.
      lender: { isLent: false },
      relayed: { ...relayed, connection: this },
    });
    if (open) open.call = call;
    const result = await startCall(call, input);
    // A server must not go on working by itself after it has lost its approval.
    if (!result.ok && !call.hasStarted && (!open || result.error.code === "approval_required")) this.server?.kill();
    return result;
  }

  async #onRequest(message: McpRequest, line: string): Promise<void> {
    const { id, method, params = {} } = message;
    if (this.#open.has(id)) {
      this.#write(errorAnswer(id, RPC_ERRORS.invalidRequest, "That id is in use."));
      return;
    }
    const [earlier, markSent] = this.#takePlace();
    const open: OpenRequest = { message, line, isAnswered: false, markSent };
    this.#open.set(id, open);
    try {
      this.#forwarder.answerFromCache(open);
      if (earlier) await earlier;
      if (this.#resumed) await this.#resumed;
      if (!this.#open.has(id)) return;
      const tool = method === "tools/call" ? String(params?.name) : undefined;
      const result = await this.#call(
        {
          name: method,
          tool,
          isRoutine: !WORK.includes(method),
          beforeStart: opensConnection(message) ? (key) => this.#forwarder.beginStart(open, key) : undefined,
          exchange: (link, execution) => this.#forwarder.exchange(open, link, execution),
        },
        (tool === undefined ? params : params?.arguments) ?? {},
        open,
      );
      if (!result.ok && !open.response && !WORK.includes(method) && result.error.code !== "cancelled")
        this.#client.warn(`${result.error.message} ${result.error.hint}`);
      if (open.isAnswered) return;
      const answer = answerFor(message, open.response?.message, result);
      if (open.response && answer === open.response.message) this.#client.write(open.response.line);
      else this.#write(answer);
    } finally {
      if (this.#open.get(id) === open) this.#open.delete(id);
      this.#forwarder.endStart(open);
      markSent();
    }
  }

  #cancel(id: RequestId): void {
    const open = this.#open.get(id);
    this.#forwarder.stopListening(id);
    if (!open) return;
    this.#open.delete(id);
    open.isAnswered = true;
    open.call?.cancellation.cancel(cancelledError());
  }

  async #onNotification(message: McpMessage, line: string): Promise<void> {
    const [earlier, markSent] = this.#takePlace();
    if (earlier) await earlier;
    this.#forwarder.notify(message, line);
    markSent();
  }
}
