import { randomUUID } from "node:crypto";
import type { Msg } from "@nats-io/transport-node";
import { messageOf, SkillcellError } from "../../contract/errors.js";
import type { RemoteCall } from "../../contract/fleet.js";
import type { Link } from "./link.js";
import { type CallRequest, checkVersion, eventShape } from "./messages.js";
import { SUBJECTS } from "./subjects.js";

/** Time is counted in ticks, so that a stall of this process is not taken for a worker's silence. */
const TICK_MS = 250;
const SILENT_TICKS = 20;
/** How long a worker has to report the outcome of a cancelled call. */
const CANCEL_GRACE_TICKS = 8;
const NO_RESPONDERS = 503;

/** A worker's final message, or the reason that none arrived. */
type AttemptOutcome = { answer: Record<string, unknown> } | "unserved" | "lost" | SkillcellError;

interface Attempt {
  subject: string;
  remoteCall: RemoteCall;
  ticksLeft: number;
  end(ending: AttemptOutcome): void;
}

function passOn(attempt: Attempt, event: unknown): void {
  if (!attempt.remoteCall.cancellation.reason) attempt.ticksLeft = SILENT_TICKS;
  const said = eventShape.safeParse(event).data;
  if (said?.event === "log") attempt.remoteCall.onLog(said.data);
  if (said?.event === "progress") attempt.remoteCall.onProgress(said.data);
}

/**
 * The calls that this process has sent and waits for. A worker sends a heartbeat each second for each call that it
 * holds.
 */
export class Attempts {
  readonly #link: Link;
  readonly #inbox: string;
  readonly #open = new Map<string, Attempt>();
  readonly #timer = setInterval(() => this.#tick(), TICK_MS).unref();

  constructor(link: Link) {
    this.#link = link;
    this.#inbox = `${link.client.createInbox()}.`;
    link.listen(`${this.#inbox}*`, (message) => this.#onMessage(message));
    link.onReturn.add(() => {
      for (const [id, attempt] of this.#open) {
        if (attempt.remoteCall.cancellation.reason) link.publish(SUBJECTS.cancel(id), "");
        else attempt.ticksLeft = SILENT_TICKS;
      }
    });
    link.onRefusal = (refused, error) => {
      for (const { subject, end } of this.#open.values()) if (subject === refused) end(error);
    };
  }

  /** `input` is the message's last member, already as JSON. */
  send(subject: string, request: CallRequest, input: string, remoteCall: RemoteCall): Promise<AttemptOutcome> {
    const id = randomUUID();
    const json = `${JSON.stringify({ ...request, id, follow: true }).slice(0, -1)},${input}}`;
    this.#link.checkUp();
    this.#link.publish(subject, json, { reply: this.#inbox + id });
    return new Promise((resolve) => {
      const end = (ending: AttemptOutcome) => {
        unwatch();
        this.#open.delete(id);
        this.#holdProcess();
        resolve(ending);
      };
      const attempt = { subject, remoteCall, ticksLeft: SILENT_TICKS, end };
      this.#open.set(id, attempt);
      this.#holdProcess();
      const unwatch = remoteCall.cancellation.watch(() => {
        attempt.ticksLeft = CANCEL_GRACE_TICKS;
        this.#link.publish(SUBJECTS.cancel(id), "");
      });
    });
  }

  close(): void {
    clearInterval(this.#timer);
  }

  /**
   * The timer keeps the process alive while calls are open, because a closed connection does not, and they must still
   * time out.
   */
  #holdProcess(): void {
    if (this.#open.size > 0) this.#timer.ref();
    else this.#timer.unref();
  }

  #onMessage(message: Msg): void {
    const attempt = this.#open.get(message.subject.slice(this.#inbox.length));
    if (!attempt) return;
    try {
      const isUnserved = message.data.length === 0 && message.headers?.code === NO_RESPONDERS;
      const answer = isUnserved ? undefined : message.json<Record<string, unknown>>();
      checkVersion(answer, "It");
      if (answer?.event === undefined) attempt.end(answer ? { answer } : "unserved");
      else passOn(attempt, answer);
    } catch (error) {
      attempt.end(unreadable(error));
    }
  }

  #tick(): void {
    for (const [id, attempt] of this.#open) {
      if (--attempt.ticksLeft > 0) continue;
      this.#link.publish(SUBJECTS.cancel(id), "");
      attempt.end("lost");
    }
  }
}

export function unreadable(error: unknown): SkillcellError {
  return new SkillcellError(
    "unavailable",
    `A worker's answer cannot be read, so the call's outcome is unknown. ${messageOf(error)}`,
    {
      details: { outcome: "unknown" },
    },
  );
}
