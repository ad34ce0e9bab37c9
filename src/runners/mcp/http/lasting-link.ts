import { SkillcellError } from "../../../contract/errors.js";
import { MAX_WAIT_MS } from "../../../contract/limits.js";
import { type Access, accessOf, Channel } from "../../../effects/net/channel.js";
import type { WarmPool } from "../../../sandbox/warm-pool.js";
import type { Execution } from "../../runner.js";
import { HttpLink } from "./http-link.js";
import { type Endpoint, fetchOnChannel } from "./server-fetch.js";

const STATE_LOST = "Its state was lost, such as an open page or unsaved data.";

interface Session {
  link: HttpLink;
  channel: Channel;
  key: string;
  loginId: string | undefined;
  /** Whether a call has worked in this session, and no call has reported its end. */
  hasState: boolean;
}

export interface LinkWork {
  endpoint: Endpoint;
  /** Equal only for calls that may share a session. */
  key: string;
  serve(link: HttpLink): Promise<unknown>;
}

/**
 * Keeps one session with a remote server from call to call, and replaces it when it has ended, or when the grant or the login has
 * changed. A call that the server cannot have acted on runs in the new session, and its result says that the state was lost.
 */
export class LastingLink {
  readonly isPaused = false;
  readonly #pool: WarmPool;
  #session: Session | undefined;
  #loss: string | undefined;

  constructor(pool: WarmPool) {
    this.#pool = pool;
  }

  get isAlive(): boolean {
    return this.#session?.link.isAlive === true;
  }

  get isIdle(): boolean {
    return this.#session?.link.isIdle !== false;
  }

  kill(): void {
    this.close();
  }

  async close(): Promise<void> {
    await this.#session?.link.close();
  }

  async call(execution: Execution, work: LinkWork, isRetry = false): Promise<unknown> {
    const { cancellation, isRoutine } = execution;
    const access = (await execution.carryOut((scope) => ({ run: () => accessOf(scope) }))) as Access;
    const session = this.#sessionFor(execution, work, access);
    const { link } = session;
    const reported = this.#reportLoss(execution);
    const leave = link.enter(execution);
    const holdProcess = setInterval(() => link, MAX_WAIT_MS);
    const outcome = await cancellation.race(work.serve(link)).then(
      (value) => ({ value }),
      (error: unknown) => ({ error }),
    );
    clearInterval(holdProcess);
    const wasDelivered = leave();
    // The first call that reaches the new session repeats the notice, since nobody may read this result.
    if (!wasDelivered) this.#loss ??= reported;
    const isLost = "error" in outcome && !link.isAlive;
    const isRepeated = isLost && !wasDelivered && !isRetry && !cancellation.reason;
    // A handshake that has failed or hangs would fail every later call too.
    if (link.isIdle && (session !== this.#session || ("error" in outcome && !link.hasAnswered))) link.kill();
    if (isRepeated) return this.call(execution, work, true);
    if (!isRoutine && wasDelivered && !isLost) session.hasState = true;
    if ("value" in outcome) return outcome.value;
    throw isLost
      ? this.#explain(session, execution, cancellation.reason ?? link.failure ?? outcome.error)
      : outcome.error;
  }

  #sessionFor({ relayed }: Execution, { endpoint, key }: LinkWork, access: Access): Session {
    const loginId = endpoint.usesLogin ? endpoint.logins.read(endpoint.url)?.id : undefined;
    const old = this.#session;
    if (old?.link.isAlive && old.key === key && old.loginId === loginId) {
      old.channel.access = access;
      return old;
    }
    if (old?.hasState && old.link.hasSession)
      this.#loss =
        old.key !== key
          ? "its manifest or its permissions changed"
          : old.loginId !== loginId
            ? "its login changed"
            : "it had ended";
    if (old?.link.isIdle) old.link.kill();
    const channel = new Channel(access);
    const link = new HttpLink(endpoint, fetchOnChannel(endpoint, channel), access.limits, relayed !== undefined);
    this.#session = { link: this.#pool.adopt(link), channel, key, loginId, hasState: false };
    return this.#session;
  }

  /** The relay may answer before the call ends, so the notice must be in the result before the call's work starts. */
  #reportLoss({ isRoutine, noteRestart }: Execution): string | undefined {
    const loss = isRoutine ? undefined : this.#loss;
    if (loss === undefined) return undefined;
    this.#loss = undefined;
    noteRestart(`The session with the server was replaced, because ${loss}. ${STATE_LOST}`);
    return loss;
  }

  /** Adds the loss of state to the error of a call during which the session ended. Nobody reads that of a cancelled call. */
  #explain(session: Session, { isRoutine }: Execution, error: unknown): unknown {
    if (isRoutine || !session.link.hasSession || !(error instanceof SkillcellError) || error.code === "cancelled")
      return error;
    session.hasState = false;
    const hint = `${error.hint} The session has ended. ${STATE_LOST}`.trim();
    return new SkillcellError(error.code, error.message, {
      ...error,
      hint,
      details: { ...error.details, stateLost: true },
    });
  }
}
