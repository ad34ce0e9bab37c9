import { setTimeout as sleep } from "node:timers/promises";
import { Cancellation } from "../../../contract/cancellation.js";
import { SkillcellError } from "../../../contract/errors.js";
import { type Fields, isRequest, type McpMessage, type McpRequest, type RequestId } from "../../../contract/mcp.js";
import type { ServerLink } from "../../../runners/mcp/link.js";

/** What a server gets to finish its handling of a message, and the longest that it is waited for. */
const SETTLE_MS = 25;
const CATCH_UP_MS = 1000;
const CANCELLED = "notifications/cancelled";

/** A message, and its text as its sender wrote it. */
export interface Received<Message = McpMessage> {
  message: Message;
  line: string;
}

/** One copy of a server, from its start to its end. It matches responses to the requests that wait for them. */
export class ServerSession {
  readonly link: ServerLink;
  /** The server's requests that the client has not answered, by the ids that the client sees. */
  readonly #asked = new Map<RequestId, McpRequest>();
  /** The client's ids go to the server unchanged, so that cancellations and progress still refer to them. */
  readonly #waiting = new Map<RequestId, (response: Received | undefined) => void>();
  #lastId = 0;
  #isGone = false;

  /**
   * `listener` gets the server's notifications and requests. Each copy numbers its requests from the start, so a later copy's
   * ids get a `prefix`. A late answer to an earlier copy's question would otherwise be taken for the answer to a new one.
   */
  constructor(link: ServerLink, prefix: string, listener: (message: McpMessage) => void) {
    this.link = link;
    const shown = (id: unknown) => (prefix === "" ? (id as RequestId) : prefix + JSON.stringify(id));
    link.onMessage = (message, line) => {
      if (isRequest(message)) {
        this.#asked.set(shown(message.id), message);
        listener({ ...message, id: shown(message.id) });
      } else if (message.method === CANCELLED && this.#asked.delete(shown(message.params?.requestId)))
        listener({ ...message, params: { ...message.params, requestId: shown(message.params?.requestId) } });
      else if (message.method !== undefined) listener(message);
      // A response that nobody waits for is dropped. A second answer to a listing would otherwise pass unchecked.
      else this.#waiting.get(message.id as RequestId)?.({ message, line });
    };
    link.gone.then(() => {
      this.#isGone = true;
      for (const settle of [...this.#waiting.values()]) settle(undefined);
      for (const requestId of this.#asked.keys())
        listener({ jsonrpc: "2.0", method: CANCELLED, params: { requestId, reason: "The server has ended." } });
      this.#asked.clear();
    });
  }

  get isGone(): boolean {
    return this.#isGone;
  }

  /** Returns the server's request that has this id for the client, which is then no longer open. */
  takeAsked(id: McpMessage["id"]): McpRequest | undefined {
    const request = this.#asked.get(id as RequestId);
    this.#asked.delete(id as RequestId);
    return request;
  }

  send(message: McpMessage, line = JSON.stringify(message)): void {
    this.link.send(message, line);
  }

  /** Sends a request. On a cancellation, the server is told and the promise rejects. */
  forward({ message, line }: Received<McpRequest>, cancellation: Cancellation): Promise<Received> {
    cancellation.throwIfCancelled();
    const { id, method } = message;
    return new Promise((resolve, reject) => {
      const settle = (response: Received | undefined) => {
        this.#waiting.delete(id);
        unwatch();
        if (response) resolve(response);
        else reject(cancellation.reason ?? new SkillcellError("unavailable", "The server ended before it answered."));
      };
      const unwatch = cancellation.watch(({ message: reason }) => {
        if (method !== "initialize")
          this.send({ jsonrpc: "2.0", method: CANCELLED, params: { requestId: id, reason } });
        settle(undefined);
      });
      this.#waiting.set(id, settle);
      if (this.#isGone) settle(undefined);
      else this.link.send(message, line, cancellation);
    });
  }

  /** Waits until the server has read all that it was sent. Any answer to a `ping` shows that, even an error. */
  async catchUp(): Promise<void> {
    const answered = Promise.allSettled([this.request("ping", undefined, new Cancellation())]);
    await Promise.race([answered, sleep(CATCH_UP_MS, undefined, { ref: false })]);
    await sleep(SETTLE_MS);
  }

  /** Makes a request of Skillcell's own, whose response the client does not see. */
  async request(method: string, params: Fields | undefined, cancellation: Cancellation): Promise<McpMessage> {
    const message: McpRequest = { jsonrpc: "2.0", id: `skillcell-${++this.#lastId}`, method, params };
    return (await this.forward({ message, line: JSON.stringify(message) }, cancellation)).message;
  }
}
