import { hostname } from "node:os";
import { messageOf, SkillcellError, toFailure } from "../../contract/errors.js";
import { MAX_INPUT_BYTES } from "../../contract/limits.js";
import type { Result } from "../../contract/result.js";
import { formatDuration } from "../../contract/units.js";
import { parseBody } from "../../delivery/body.js";
import { clip } from "../../runners/thrown.js";
import type { Host } from "../../runtime/index.js";
import { type Authorized, type Call, createCall, startCall } from "../../runtime/index.js";
import type { CallRoute } from "./advertiser.js";
import { fetchUploads, sendOutputs } from "./files.js";
import type { Link } from "./link.js";
import { type CallRequest, readRequest } from "./messages.js";
import { fits, getObject } from "./objects.js";
import { isRepeatable } from "./own-advert.js";
import { sendResult } from "./reply.js";

const HOST = hostname();

/** What the jobs of one worker share. */
export interface WorkerContext {
  host: Host;
  link: Link;
  id: string;
  /** Aborts when a drain has run out of time. */
  ending: AbortSignal;
}

export interface Arrival {
  subject: string;
  reply: string | undefined;
  data: Uint8Array;
  /** When the first worker received the message, on this process's `performance.now()` clock. */
  at: number;
}

/** One message that asks for a call, from its arrival until it is answered. */
export class Job {
  readonly arrival: Arrival;
  readonly request: CallRequest = {};
  /** Set if the message is not a valid call request. */
  readonly error: unknown;
  readonly #worker: WorkerContext;
  readonly #route: CallRoute;
  #call: Call | undefined;
  #notify: ((result: Result) => Promise<void>) | undefined;

  constructor(worker: WorkerContext, route: CallRoute, arrival: Arrival) {
    this.#worker = worker;
    this.#route = route;
    this.arrival = arrival;
    const { buffer, byteOffset, length } = arrival.data;
    try {
      if (length > 0) this.request = readRequest(parseBody(Buffer.from(buffer, byteOffset, length)));
    } catch (error) {
      this.error = error;
    }
  }

  get deadline(): number {
    return this.arrival.at + (this.request.timeout_ms ?? Number.POSITIVE_INFINITY);
  }

  get lateError(): SkillcellError {
    const allowed = this.request.timeout_ms ?? 0;
    return new SkillcellError(
      "timeout",
      `The call did not end within the ${formatDuration(allowed)} that its caller gave it.`,
      {
        retryable: true,
        details: { limit: "deadline", allowed },
      },
    );
  }

  cancel(reason: SkillcellError): void {
    this.#call?.cancellation.cancel(reason);
  }

  /** Sends an event, if the caller asked to follow the call. */
  sendEvent(event: string, data?: { message?: string }): void {
    const { link } = this.#worker;
    if (!this.request.follow || !this.arrival.reply) return;
    const whole = JSON.stringify({ event, data });
    const short = () => ({ ...data, data: undefined, message: clip(data?.message ?? "", link.maxBytes / 8) });
    link.publish(this.arrival.reply, fits(link, whole) ? whole : JSON.stringify({ event, data: short() }));
  }

  /** Runs the call, and never rejects. With `isBorrowing`, it uses the slot of a call that waits on another worker. */
  async run(isBorrowing: boolean, onHandedOver: () => void): Promise<Result> {
    const { input, input_object: object, callback_url: callback } = this.request;
    const call = this.#makeCall(isBorrowing, onHandedOver);
    let given = input;
    try {
      if (callback !== undefined) await this.#checkCallback(callback);
      if (object) given = parseBody(await getObject(this.#worker.link, "input", object, MAX_INPUT_BYTES));
      const { link, host } = this.#worker;
      if (this.request.files?.length)
        call.receive(await fetchUploads(link, host, this.request, () => call.cancellation.throwIfCancelled()));
    } catch (error) {
      return { ok: false, error: toFailure(error), run: call.run };
    }
    return startCall(call, given);
  }

  /** Returns the failure of a job that will not run. The job's callback URL, if any, is notified too. */
  async refuse(error: unknown): Promise<Result> {
    const { run } = this.#makeCall();
    const { callback_url: callback } = this.request;
    if (callback !== undefined) await Promise.allSettled([this.#checkCallback(callback)]);
    return { ok: false, error: toFailure(error), run };
  }

  /** Moves a result's files to the request's bucket, and returns the result with the names of their objects. */
  sendFiles(result: Result): Promise<Result> {
    return sendOutputs(this.#worker.link, this.#worker.host, this.request, result);
  }

  async answer(result: Result): Promise<void> {
    const { link, id } = this.#worker;
    const { reply } = this.arrival;
    if (!reply) {
      if (!result.ok && !this.#notify)
        link.onError(`A call of \`${this.#route.skill}\` failed, and has nowhere to say so. ${result.error.message}`);
      return;
    }
    const { hasStarted, recording, nested, reached } = this.#call as Call;
    const started = hasStarted || result.run.cached === true;
    const worker = {
      id,
      host: HOST,
      started,
      cost: recording.cost + nested.cost,
      digest: reached.verified?.snapshot.digest,
    };
    if (!result.ok && result.error.details.runId) result.error.hint += ` That is on the worker at \`${HOST}\`.`;
    if (!link.isSettled) await link.settled();
    await sendResult(link, reply, result, worker);
  }

  notify(result: Result): Promise<void> | undefined {
    return this.#notify?.(result).catch((error: unknown) => this.#worker.link.onError(messageOf(error)));
  }

  async #checkCallback(url: string): Promise<void> {
    const { host, ending } = this.#worker;
    const { callbackTo } = await import("../../delivery/callback.js");
    this.#notify = callbackTo(await host.setup(), url, process.env.SKILLCELL_TOKEN?.trim() || undefined, ending);
  }

  #makeCall(isBorrowing = false, onHandedOver?: () => void): Call {
    const { request } = this;
    const { depth, follow } = request;
    const call: Call = createCall(this.#worker.host, this.#route.skill, {
      door: "nats",
      caller: request.caller,
      isCounted: request.counted,
      traceparent: request.traceparent,
      traceId: request.trace_id,
      idempotencyKey: request.idempotency_key,
      deny: request.deny,
      dryRun: request.dry_run,
      record: request.record,
      depth,
      deadline: this.deadline,
      lender: isBorrowing ? { isLent: false } : undefined,
      // A nested call is not parked, because its parent would be gone by the time that it was confirmed.
      park: !depth,
      onLog: follow ? (entry) => this.sendEvent("log", call.privacy.hide(entry)) : undefined,
      onProgress: follow ? (progress) => this.sendEvent("progress", progress) : undefined,
      onHandedOver,
      onAccepted: this.#route.isRepeatable ? checkStillRepeatable : undefined,
    });
    this.#call = call;
    return call;
  }
}

/** The skill may have gained a permission since its caller was told that it has no effects. */
function checkStillRepeatable({ verified, authority, target }: Authorized): void {
  if (isRepeatable(verified, authority.grant.permissions)) return;
  throw new SkillcellError("unavailable", `\`${target.name}\` has just changed on its worker.`, { retryable: true });
}
