import type { Failure } from "../contract/errors.js";
import { type CallMessage, type GuestError, type HostMessage, MAX_OPEN_REQUESTS } from "../contract/messages.js";
import { listen, openRead, send } from "./channel.js";
import { markRefusal } from "./errors.js";
import { CallReadings } from "./readings.js";

interface Pending {
  resolve(value: unknown): void;
  reject(error: Error): void;
  /** Created when the skill made the request, so that the stack shows the author's line. */
  error: Error;
}

/** A request that has no answer yet, and that the skill has not given up. */
interface Awaiting {
  operation: string;
  args: Record<string, unknown>;
  error: Error;
}

let lastRequest = 0;

function toError({ code, message, hint, retryable, details }: Failure, error = new Error()): Error {
  error.stack = `Error: ${message}\n${error.stack?.split("\n").slice(1).join("\n")}`;
  return Object.assign(error, { message, code, hint, retryable, details });
}

/** The guest's side of one call: its open requests, its abort signal and its end. */
export class GuestCall {
  static current: GuestCall | undefined;
  /**
   * Returns the call whose code is running. In a promise that an earlier call left behind, this is not the current
   * call.
   */
  static owner = (): GuestCall | undefined => undefined;
  /** Runs `work` after the ready promises have run and unhandled rejections have been reported. */
  static afterPromises: (work: () => void) => void;
  readonly message: CallMessage;
  readonly awaiting = new Map<unknown, Awaiting>();
  /** The timers that have yet to fire and that are short enough to wait for, until the skill first gives something up. */
  shortTimers: Set<unknown> | undefined;
  /** How many async callbacks of `forEach` have not finished. */
  openCallbacks = 0;
  /** Set while the call waits for its timers after the skill has returned. No request is sent then. */
  onLateEvent: (() => void) | undefined;
  /** Handles are numbered from 1 in each call, so that a replay makes identical requests. */
  lastHandle = 0;
  readonly #pending = new Map<number, Pending>();
  readonly #heldBack: (() => void)[] = [];
  readonly #onEnd: () => void;
  #controller: AbortController | undefined;
  #staysOpen = false;
  /**
   * Set while the reply to an abandoned request is handled, because the requests that follow from it are abandoned too.
   */
  #isInLostRace = false;

  constructor(message: CallMessage, onEnd: () => void) {
    this.message = message;
    this.#onEnd = onEnd;
    if (message.lingerMs) this.shortTimers = new Set();
    GuestCall.current = this;
  }

  static get running(): GuestCall {
    if (GuestCall.current && (GuestCall.owner() ?? GuestCall.current) === GuestCall.current) return GuestCall.current;
    throw new Error("The call has ended.");
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    this.keepListening();
    return this.#controller.signal;
  }

  keepListening(): void {
    this.#staysOpen = true;
    this.#listen();
  }

  /** Marks the open requests that match `test` as no longer awaited. */
  giveUp(test: (operation: string, args: Record<string, unknown>) => boolean): void {
    for (const [request, { operation, args }] of this.awaiting)
      if (test(operation, args)) this.awaiting.delete(request);
  }

  request<Value>(operation: string, args: Record<string, unknown>): Promise<Value> {
    return new Promise<Value>((resolve, reject) => {
      const request = ++lastRequest;
      const error = new Error();
      if (!this.#isInLostRace && operation !== "fetch.cancel") this.awaiting.set(request, { operation, args, error });
      if (this.onLateEvent) return this.onLateEvent();
      const start = () => {
        try {
          CallReadings.current?.flush();
          send({ type: "request", call: this.message.call, request, operation, args });
          this.#pending.set(request, { resolve: resolve as Pending["resolve"], reject, error });
        } catch (cause) {
          this.awaiting.delete(request);
          reject(cause);
          this.#heldBack.shift()?.();
        }
      };
      if (this.#pending.size < MAX_OPEN_REQUESTS) start();
      else this.#heldBack.push(start);
      this.#listen();
    });
  }

  /**
   * Sends the call's result. `spent` means that the cell must not serve another call. `fault` is the message's key for
   * an error.
   */
  end(outcome: { output: unknown } | { fault: GuestError }, spent = false): void {
    if (GuestCall.current !== this) return;
    GuestCall.current = undefined;
    CallReadings.current?.flush();
    CallReadings.current = undefined;
    send({ type: "end", call: this.message.call, ...outcome, reading: openRead() !== undefined, spent });
    this.#onEnd();
  }

  #listen(): void {
    const isWanted = () => GuestCall.current === this && (this.#staysOpen || this.#pending.size > 0);
    listen(isWanted, (message) => this.#deliver(message));
  }

  #deliver(message: HostMessage): void {
    if (message.type === "abort") this.#controller?.abort(toError(message.error));
    if (message.type !== "reply" || !this.#pending.has(message.request)) return;
    // The journal holds no `cancelled` answer, so that one has no place in the order.
    const order = message.error?.code === "cancelled" ? undefined : CallReadings.current?.order;
    if (order) order.onAnswer(() => this.#settle(message));
    else this.#settle(message);
  }

  #settle(message: Extract<HostMessage, { type: "reply" }>): void {
    const pending = this.#pending.get(message.request) as Pending;
    this.#pending.delete(message.request);
    this.#isInLostRace = !this.awaiting.delete(message.request);
    if (this.#isInLostRace) GuestCall.afterPromises(() => (this.#isInLostRace = false));
    this.#heldBack.shift()?.();
    if (!message.error) pending.resolve(message.value);
    else
      pending.reject(
        markRefusal(toError(message.error, pending.error), { cause: "request", request: message.request }),
      );
  }
}
