import { setImmediate as nextTick, setTimeout as sleep } from "node:timers/promises";
import type { Msg, NatsConnection, PublishOptions, Subscription } from "@nats-io/transport-node";
import { messageOf, SkillcellError } from "../../contract/errors.js";
import { readAddress } from "./address.js";
import { type Client, loadClient } from "./library.js";

const CONNECTION_OPTIONS = {
  timeout: 5000,
  maxReconnectAttempts: -1,
  reconnectTimeWait: 250,
  reconnectJitterTLS: 100,
  pingInterval: 5000,
  noAsyncTraces: true,
};
/** How long other clients get to reconnect to a restarted server, after this process has reconnected. */
const RETURN_MS = 1000;
/** Headers count toward the server's limit. */
const HEADER_ROOM = 512;

function connectionError({ errors }: Client, name: string, error: unknown): SkillcellError {
  if (error instanceof errors.AuthorizationError || error instanceof errors.UserAuthenticationExpiredError)
    return new SkillcellError("unauthenticated", `${name} did not accept the credentials.`, {
      hint: "Set `NATS_USER` and `NATS_PASSWORD`, `NATS_TOKEN`, `NATS_NKEY` or `NATS_CREDS`.",
    });
  if (error instanceof errors.PermissionViolationError)
    return new SkillcellError("permission_denied", `${name} refused: ${error.message}.`, {
      hint: "`docs/nats.md` lists the subjects that this user needs.",
    });
  const reason = messageOf(error ?? "it closed the connection").trim();
  return new SkillcellError("unavailable", `Cannot connect to ${name}: ${reason}.`, {
    hint: /cert|tls|ssl/i.test(reason)
      ? "See `NATS_CA`, `NATS_CERT` and `NATS_KEY`."
      : "Check that the server runs there.",
    retryable: true,
  });
}

/** A NATS connection that reconnects by itself. Messages that are published while it is down are lost. */
export class Link {
  readonly client: Client;
  readonly connection: NatsConnection;
  readonly name: string;
  readonly onError: (message: string) => void;
  readonly broken: Promise<SkillcellError>;
  readonly onReturn = new Set<() => void>();
  /** Called with a subject that this NATS user may not publish to. */
  onRefusal: ((subject: string, error: SkillcellError) => void) | undefined;
  isUp = true;
  /** Set once the connection has failed permanently. */
  failure: SkillcellError | undefined;
  /** The largest payload of a message. */
  maxBytes = 0;
  #break!: (error: SkillcellError) => void;
  #returnedAt = Number.NEGATIVE_INFINITY;

  static async open(typed: string, onError: (message: string) => void): Promise<Link> {
    const client = await loadClient();
    const { name, options } = readAddress(client, typed);
    const connection = await client
      .connect({ name: "skillcell", ...CONNECTION_OPTIONS, ...options })
      .catch((error: unknown) => {
        throw connectionError(client, name, error);
      });
    return new Link(client, connection, name, onError);
  }

  private constructor(client: Client, connection: NatsConnection, name: string, onError: (message: string) => void) {
    this.client = client;
    this.connection = connection;
    this.name = name;
    this.onError = onError;
    this.broken = new Promise((resolve) => {
      this.#break = resolve;
    });
    this.#readLimit();
    this.#watch();
    connection.closed().then((error) => this.fail(error));
  }

  fail(error: unknown): void {
    this.failure ??= this.coded(error);
    this.#break(this.failure);
  }

  coded(error: unknown): SkillcellError {
    return error instanceof SkillcellError ? error : connectionError(this.client, this.name, error);
  }

  checkUp(): void {
    if (this.failure) throw this.failure;
    if (!this.isUp) throw this.coded("the connection is lost, and is being made again");
  }

  publish(subject: string, data: string | Uint8Array, options?: PublishOptions): void {
    if (this.isUp && !this.connection.isClosed()) this.connection.publish(subject, data, options);
  }

  /** Subscribes to a subject. The handler's errors are caught, because the NATS client stops reading after one. */
  listen(subject: string, handle: (message: Msg) => void, queue?: string): Subscription {
    const callback = (error: Error | null, message: Msg) => {
      try {
        return error ? this.fail(error) : handle(message);
      } catch (failure) {
        this.onError(`A message on \`${message.subject}\` was dropped. ${messageOf(failure)}`);
      }
    };
    return this.connection.subscribe(subject, { callback, queue });
  }

  /** Sends a request, and returns the reply, or `undefined` if nobody subscribes to the subject. */
  async ask(subject: string, data = "", timeout = 3000): Promise<Msg | undefined> {
    this.checkUp();
    try {
      return await this.connection.request(subject, data, { timeout });
    } catch (error) {
      const isRequest = error instanceof this.client.errors.RequestError;
      if (isRequest && error.isNoResponders()) return undefined;
      if (!(error instanceof this.client.errors.TimeoutError)) throw this.coded((isRequest && error.cause) || error);
      throw new SkillcellError("unavailable", `No worker on ${this.name} answered in time.`, { retryable: true });
    }
  }

  /** Resolves once the server has taken all that was sent, and throws if it refused a subscription. */
  async confirm(): Promise<void> {
    await this.connection.flush().catch((error: unknown) => Promise.reject(this.coded(error)));
    // Refusals come by the status stream, a little later.
    await nextTick();
    this.checkUp();
  }

  get isSettled(): boolean {
    return this.isUp && performance.now() > this.#returnedAt + RETURN_MS;
  }

  /** Waits, for a while, until the server is back and its other clients have had time to return. */
  async settled(mostMs = 5000): Promise<void> {
    for (const end = performance.now() + mostMs; !this.isSettled && !this.failure && performance.now() < end; )
      await sleep(50);
  }

  async close(): Promise<void> {
    if (this.isUp) await Promise.race([Promise.allSettled([this.confirm()]), sleep(1000, 0, { ref: false })]);
    await this.connection.close();
  }

  #readLimit(): void {
    this.maxBytes = (this.connection.info?.max_payload ?? 0) - HEADER_ROOM;
  }

  async #watch(): Promise<void> {
    for await (const status of this.connection.status()) {
      if (status.type === "disconnect") {
        this.isUp = false;
        this.onError(`The connection to ${this.name} is lost. Trying again.`);
      } else if (status.type === "reconnect") {
        [this.isUp, this.#returnedAt] = [true, performance.now()];
        this.#readLimit();
        for (const listener of this.onReturn) listener();
      } else if (status.type === "error" && status.error instanceof this.client.errors.PermissionViolationError) {
        if (status.error.operation === "subscription") this.fail(status.error);
        else this.onRefusal?.(status.error.subject, this.coded(status.error));
      }
    }
  }
}
