import type { Fields, McpRequest } from "../../../contract/mcp.js";
import type { Host } from "../../../runtime/index.js";
import { envelopeOf } from "./answers.js";

type Answers = Partial<Record<string, Fields>>;

const CACHED = ["initialize", "server/discover", "tools/list"];

/** Whether a connection can begin with this request. From the 2026-07-28 revision, any request can be the first. */
export const opensConnection = (request: McpRequest): boolean =>
  request.method === "initialize" || (CACHED.includes(request.method) && envelopeOf(request) !== undefined);

/**
 * A server takes longer to start than Skillcell does, and an agent waits for the tools of all its servers. So the first two
 * answers of a locked package are stored, and are given while the server starts. The key covers its code, its grant, its
 * variables and what the client can do. Each request still goes to the server, whose answer replaces the stored one.
 */
export class StartCache {
  readonly #host: Host;
  readonly #key: unknown[];
  readonly #answers: Answers;
  readonly #envelope: string | undefined;

  constructor(host: Host, serverKey: string, first: McpRequest) {
    this.#host = host;
    this.#envelope = JSON.stringify(envelopeOf(first));
    this.#key = ["MCP start", serverKey, first.params?.protocolVersion, first.params?.capabilities, this.#envelope];
    this.#answers = host.contentCache.get<Answers>(this.#key) ?? {};
  }

  get(request: McpRequest): Fields | undefined {
    return this.#covers(request) ? this.#answers[request.method] : undefined;
  }

  /** Stores the server's answer. Returns whether it differs from the one that was there. */
  update(request: McpRequest, result: Fields): boolean {
    if (!this.#covers(request)) return false;
    const { method } = request;
    const text = JSON.stringify(result);
    if (text === JSON.stringify(this.#answers[method])) return false;
    this.#answers[method] = this.#host.history.redactor.holds(text) ? undefined : result;
    this.#host.contentCache.set(this.#key, this.#answers);
    return true;
  }

  /** A client may try one revision and fall back to another, whose answers differ. */
  #covers(request: McpRequest): boolean {
    const isFirstPage = CACHED.includes(request.method) && request.params?.cursor === undefined;
    return isFirstPage && JSON.stringify(envelopeOf(request)) === this.#envelope;
  }
}
