import type { Fields, McpRequest } from "../../../contract/mcp.js";
import type { Host } from "../../../runtime/index.js";

type Answers = Partial<Record<string, Fields>>;

const CACHED = ["initialize", "tools/list"];

/**
 * A server takes longer to start than Skillcell does, and an agent waits for the tools of all its servers. So the first two
 * answers of a locked package are stored, and are given while the server starts. The key covers its code, its grant, its
 * variables and what the client can do. Each request still goes to the server, whose answer replaces the stored one.
 */
export class StartCache {
  readonly #host: Host;
  readonly #key: unknown[];
  readonly #answers: Answers;

  constructor(host: Host, serverKey: string, { params }: McpRequest) {
    this.#host = host;
    this.#key = ["MCP start", serverKey, params?.protocolVersion, params?.capabilities];
    this.#answers = host.contentCache.get<Answers>(this.#key) ?? {};
  }

  get({ method, params }: McpRequest): Fields | undefined {
    return CACHED.includes(method) && params?.cursor === undefined ? this.#answers[method] : undefined;
  }

  /** Stores the server's answer. Returns whether it differs from the one that was there. */
  update({ method, params }: McpRequest, result: Fields): boolean {
    if (!CACHED.includes(method) || params?.cursor !== undefined) return false;
    const text = JSON.stringify(result);
    if (text === JSON.stringify(this.#answers[method])) return false;
    this.#answers[method] = this.#host.history.redactor.holds(text) ? undefined : result;
    this.#host.contentCache.set(this.#key, this.#answers);
    return true;
  }
}
