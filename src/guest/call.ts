import type { Failure } from "../contract/errors.js";
import { type CallMessage, type GuestError, type HostMessage, MAX_OPEN_REQUESTS } from "../contract/messages.js";
import { listen, openRead, send } from "./channel.js";
import { markRefusal } from "./errors.js";
import { CallReadings } from "./readings.js";

interface Pending {
  resolve(value: unknown): void;
  reject(error: Error): void;
  /** Made when the skill asked, so that its stack shows the author's line. */
  error: Error;
}

/** A request that has no answer yet, and that the skill has not given up. */
export interface Awaiting {
  operation: string;
  args: Record<string, unknown>;
  error: Error;
}

let lastRequest = 0;

function toError({ code, message, hint, retryable, details }: Failure, error = new Error()): Error {
  error.stack = `Error: ${message}\n${error.stack?.split("\n").slice(1).join("\n")}`;
  return Object.assign(error, { message, code, hint, retryable, details });
}

/** One call, from inside: its open requests, its signal and its end. */
export class GuestCall {
  static current: GuestCall | undefined;
  /** Gives the call whose code is running, which for a promise that a call left behind is not the current one. */
  static owner = (): GuestCall | undefined => undefined;
  /** Does the work once the promises that are ready have run, and the rejections that nobody handles have been told. */
  static afterPromises: (work: () => void) => void;
  readonly message: CallMessage;
  readonly awaiting = new Map<unknown, Awaiting>();
  /** Counted for each call, so that a replay asks in the same words. */
  lastHandle = 0;
  readonly #pending = new Map<number, Pending>();
  readonly #heldBack: (() => void)[] = [];
  readonly #onEnd: () => void;
  #controller: AbortController | undefined;
  #staysOpen = false;
  /** Set for the turn in which an answer that was given up arrives, since what follows from it is given up too. */
  #isInLostRace = false;

  constructor(message: CallMessage, onEnd: () => void) {
    this.message = message;
    this.#onEnd = onEnd;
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

  /** The skill no longer waits for the open requests that pass the test. */
  giveUp(test: (operation: string, args: Record<string, unknown>) => boolean): void {
    for (const [request, { operation, args }] of this.awaiting)
      if (test(operation, args)) this.awaiting.delete(request);
  }

  request<Value>(operation: string, args: Record<string, unknown>): Promise<Value> {
    return new Promise<Value>((resolve, reject) => {
      const request = ++lastRequest;
      const error = new Error();
      if (!this.#isInLostRace && operation !== "fetch.cancel") this.awaiting.set(request, { operation, args, error });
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

  /** A cell is spent when its state can no longer be trusted to serve another call. */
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
    const pending = message.type === "reply" ? this.#pending.get(message.request) : undefined;
    if (message.type !== "reply" || !pending) return;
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
