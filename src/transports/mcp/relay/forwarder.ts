import { Cancellation } from "../../../contract/cancellation.js";
import type { Skill } from "../../../contract/contract.js";
import { cancelledError, messageOf, SkillcellError } from "../../../contract/errors.js";
import { isRecord } from "../../../contract/json.js";
import type { Fields, McpMessage, McpRequest, RequestId } from "../../../contract/mcp.js";
import { shellWord } from "../../../contract/shell-word.js";
import type { Grant } from "../../../policy/grant.js";
import type { Connection, ServerLink } from "../../../runners/mcp/link.js";
import type { Execution } from "../../../runners/runner.js";
import { skillFailed } from "../../../runners/thrown.js";
import type { Call, Host } from "../../../runtime/index.js";
import { errorAnswer, errorTextOf, failedWriteIn, RPC_ERRORS } from "./answers.js";
import { Handshake } from "./handshake.js";
import {
  asksForSampling,
  maySample,
  SAMPLING,
  SAMPLING_REFUSAL,
  withAnswersNarrowed,
  withRootsNarrowed,
} from "./mediation.js";
import { type Received, ServerSession } from "./session.js";
import { StartCache } from "./start-cache.js";
import { ToolList } from "./tool-list.js";

/** The answers to these can be large and hold any number, so the server's own text is passed on. */
const VERBATIM = ["tools/call", "resources/read"];
const POLL_MS = 1000;

/** The client's side of the relay. */
export interface Client {
  write(line: string): void;
  /** Passes on what the server prints beside its messages. */
  print(text: string): void;
  warn(message: string): void;
}

/** One request of the client, from its arrival to its answer. */
export interface OpenRequest extends Received<McpRequest> {
  call?: Call;
  execution?: Execution;
  response?: Received;
  isAnswered: boolean;
  /** Lets the client's next message go on. */
  markSent(): void;
}

/** After one of these, the server has work to do while no request is open. */
function startsBackgroundWork({ method, params = {} }: McpRequest): boolean {
  const listened = isRecord(params.notifications) ? params.notifications.resourceSubscriptions : undefined;
  return (
    method === "resources/subscribe" || params.task !== undefined || (Array.isArray(listened) && listened.length > 0)
  );
}

/** The server's side of the relay. It carries messages in both directions, and applies the pins and the grant to them. */
export class Forwarder {
  readonly #host: Host;
  readonly #reference: string;
  readonly #client: Client;
  readonly #connection: Connection;
  readonly #open: Map<RequestId, OpenRequest>;
  readonly #handshake = new Handshake();
  readonly #tools: ToolList;
  readonly #listening = new Map<RequestId, Cancellation>();
  readonly #timer = setInterval(() => this.#poll(), POLL_MS).unref();
  #session: ServerSession | undefined;
  #restarts = 0;
  #setUp: Promise<void> | undefined;
  #starting: { cache: StartCache; skill: Skill; first: OpenRequest; isOver: boolean } | undefined;
  /** The grant of the newest call, which also limits what the server asks for between calls. */
  #grant: Grant | undefined;

  constructor(
    host: Host,
    reference: string,
    client: Client,
    connection: Connection,
    open: Map<RequestId, OpenRequest>,
  ) {
    this.#host = host;
    this.#reference = reference;
    this.#client = client;
    this.#connection = connection;
    this.#open = open;
    this.#tools = new ToolList(host.home, client.warn);
  }

  close(): void {
    clearInterval(this.#timer);
  }

  #write(message: McpMessage): void {
    this.#client.write(JSON.stringify(message));
  }

  beginStart(open: OpenRequest, key: string): void {
    const { skill } = (open.call as Call).authorized.verified;
    if (
      this.#session ||
      this.#starting?.isOver === false ||
      Object.keys(skill.installation?.dependencies ?? {}).length === 0
    )
      return;
    this.#starting = { cache: new StartCache(this.#host, key, open.message), skill, first: open, isOver: false };
    this.answerFromCache(open);
  }

  /** Call this as each request ends. The start is over with the request that began it. */
  endStart(open: OpenRequest): void {
    if (this.#starting?.first === open) this.#starting.isOver = true;
  }

  /** Answers at once, if the server is still starting and an earlier answer is stored. */
  answerFromCache(open: OpenRequest): void {
    const stored = this.#starting?.cache.get(open.message);
    if (this.#starting?.isOver !== false || !stored) return;
    const { id, method } = open.message;
    if (method === "initialize") this.#handshake.note(open.message);
    const result = method === "tools/list" ? this.#tools.screen(this.#starting.skill, stored) : stored;
    open.isAnswered = true;
    this.#write({ jsonrpc: "2.0", id, result });
  }

  /** A new link is a new copy of the server, which first gets the client's handshake. */
  async sessionOn(link: ServerLink, { grant, cancellation }: Execution, method?: string): Promise<ServerSession> {
    this.#grant = grant;
    if (this.#session?.link !== link) {
      const prefix = this.#session ? `${++this.#restarts}:` : "";
      const session: ServerSession = new ServerSession(link, prefix, (message) =>
        this.#onServerMessage(message, session),
      );
      link.onText = this.#client.print;
      this.#session = session;
      this.#tools.invalidate();
      this.#setUp = method === "initialize" ? undefined : this.#handshake.replay(session, new Cancellation());
    }
    const session = this.#session;
    if (this.#setUp) await cancellation.race(this.#setUp);
    this.#setUp = undefined;
    return session;
  }

  /** Sends a request to the server, within the request's call. A response that reports a failure fails the call. */
  async exchange(open: OpenRequest, link: ServerLink, execution: Execution): Promise<unknown> {
    const { cancellation, grant } = execution;
    const { skill } = (open.call as Call).authorized.verified;
    const message = withAnswersNarrowed(open.message, grant);
    const { method, params } = message;
    open.execution = execution;
    const session = await this.sessionOn(link, execution, method);
    if (method === "tools/call" && !this.#tools.isCleared(String(params?.name)))
      await this.#tools.check(skill, message, session, cancellation);
    this.#connection.keepsRunning ||= startsBackgroundWork(message);
    const request = { message, line: message === open.message ? open.line : JSON.stringify(message) };
    if (method === "subscriptions/listen") return this.#listen(open, request, session);
    const noteListing = method === "tools/list" ? this.#tools.expect(message) : undefined;
    const answering = session.forward(request, cancellation);
    if (method !== "initialize") open.markSent();
    const response = await answering;
    const { result, error } = response.message;
    if (asksForSampling(result) && !maySample(grant)) throw this.#refuseSampling();
    if (result) this.#handshake.note(message);
    if (result) noteListing?.(result);
    const passed = result && this.#resultFor(open, skill, result);
    const answer: McpMessage = { jsonrpc: "2.0", id: message.id, result: passed, error };
    const isVerbatim = VERBATIM.includes(method) && result?.inputRequests === undefined;
    open.response = { message: answer, line: isVerbatim ? response.line : JSON.stringify(answer) };

    const errorText = errorTextOf(answer);
    const complaint = errorText ?? failedWriteIn(response);
    if (complaint !== undefined) link.explain?.(complaint, execution);
    // A client asks many servers for what they do not have, such as prompts, and that is no failure worth a record.
    if (errorText !== undefined && !execution.isRoutine)
      throw skillFailed({ message: errorText, details: error?.data }, error && { rpcCode: error.code });
    this.#answerEarly(open, grant);
    return result ?? null;
  }

  /** Only a server that can write has a commit to wait for. Any other call is recorded while the client reads its answer. */
  #answerEarly(open: OpenRequest, { permissions }: Grant): void {
    const { run, recording } = open.call as Call;
    if (open.isAnswered || run.restarted || recording.trail.refused) return;
    if (permissions.some(({ kind }) => kind === "fs-write")) return;
    open.isAnswered = true;
    this.#open.delete(open.message.id);
    this.#client.write((open.response as Received).line);
  }

  #resultFor(open: OpenRequest, skill: Skill, result: Fields): Fields {
    const isOutdated = this.#starting?.cache.update(open.message, result) && open.isAnswered;
    if (open.message.method !== "tools/list") return result;
    const screened = this.#tools.screen(skill, result);
    if (isOutdated) this.#write({ jsonrpc: "2.0", method: "notifications/tools/list_changed" });
    return screened;
  }

  /** This request stays open for as long as the client listens, so its call only sends it. */
  async #listen(open: OpenRequest, request: Received<McpRequest>, session: ServerSession): Promise<null> {
    const { id } = request.message;
    const listening = new Cancellation();
    this.#listening.set(id, listening);
    session
      .forward(request, listening)
      .then(
        ({ message: { result, error } }) => this.#write({ jsonrpc: "2.0", id, result, error }),
        (error: unknown) => listening.reason ?? this.#write(errorAnswer(id, RPC_ERRORS.internal, messageOf(error))),
      )
      .then(() => this.#listening.delete(id));
    open.isAnswered = true;
    open.markSent();
    await session.catchUp();
    return null;
  }

  stopListening(id: RequestId): void {
    this.#listening.get(id)?.cancel(cancelledError());
  }

  notify(message: McpMessage, line: string): void {
    // A request must have an id. A server that ran one without would run it unchecked.
    if (!message.method?.startsWith("notifications/")) return;
    this.#handshake.note(message);
    this.#sendBetweenCalls(message, line);
  }

  /** Passes on the client's answer to a request of the server's. */
  answer(message: McpMessage, line: string): void {
    const asked = this.#session?.takeAsked(message.id);
    if (!asked) return;
    const narrowed = asked.method === "roots/list" && message.result && withRootsNarrowed(message.result, this.#grant);
    const answer = { ...message, id: asked.id, ...(narrowed && { result: narrowed }) };
    this.#sendBetweenCalls(answer, narrowed || asked.id !== message.id ? JSON.stringify(answer) : line);
  }

  #sendBetweenCalls(message: McpMessage, line: string): void {
    if (!this.#session || this.#session.isGone) return;
    this.#session.send(message, line);
    if (this.#connection.server?.isPaused) this.#connection.wake();
  }

  #onServerMessage({ id, method, params }: McpMessage, session: ServerSession): void {
    if (method === "notifications/tools/list_changed") this.#tools.invalidate();
    // A notification of a task's state lists the task's requests, as a result does.
    if ((method !== SAMPLING && !asksForSampling(params)) || maySample(this.#grant)) {
      this.#write({ jsonrpc: "2.0", id, method, params });
      return;
    }
    const { message, hint } = this.#refuseSampling();
    const asked = session.takeAsked(id);
    if (asked) session.send(errorAnswer(asked.id, RPC_ERRORS.refused, `${message} ${hint}`));
  }

  #refuseSampling(): SkillcellError {
    for (const { execution } of this.#open.values()) execution?.blocked?.refuse(SAMPLING_REFUSAL);
    return new SkillcellError("permission_denied", `The server may not ${SAMPLING_REFUSAL.attempt}.`, {
      hint: `A person can run \`skillcell approve ${shellWord(this.#reference)} --allow llm\`.`,
    });
  }

  #poll(): void {
    try {
      if (this.#tools.releaseAccepted()) this.#write({ jsonrpc: "2.0", method: "notifications/tools/list_changed" });
    } catch (error) {
      clearInterval(this.#timer);
      this.#client.warn(messageOf(error));
    }
  }
}
