import type { Cancellation } from "../../contract/cancellation.js";
import { type Failure, SkillcellError, toFailure } from "../../contract/errors.js";
import { isRecord } from "../../contract/json.js";
import type { Limits } from "../../contract/limits.js";
import {
  type CallMessage,
  type GuestMessage,
  type HostMessage,
  MAX_OPEN_REQUESTS,
  type Sender,
  type Tape,
} from "../../contract/messages.js";
import { LOG_LEVELS, type LogEntry, type Progress, type Usage } from "../../contract/result.js";
import { MB } from "../../contract/units.js";
import type { Budget } from "../budget.js";

export interface CellJob {
  code: string;
  /** Called for a cell's first call only. */
  setup?(): unknown;
  message: Omit<CallMessage, "type" | "call" | "code" | "setup">;
  tape?: Tape;
  /** Defaults to the user's time zone. */
  timeZone?: string;
  /** Called once the input has been sent, while the cell works on it. */
  whileWaiting?(): void;
  /** The port on which the cell waits for a debugger. Such a cell serves only this call. */
  inspectPort?: number;
  limits: Limits;
  usage: Usage;
  cancellation: Cancellation;
  perform(operation: string, args: Record<string, unknown>, sender: Sender): Promise<unknown>;
  log(entry: Omit<LogEntry, "skill">): void;
  progress(update: Omit<Progress, "skill">): void;
}

/** How a call ended, as the cell reported it and before any check. `fault` is the `end` message's key for an error. */
export interface CellOutcome {
  output: unknown;
  fault: unknown;
  /** The errors that the host gave this call's requests. */
  refusals: Map<number, Failure> | undefined;
}

const MAX_REFUSALS = 1000;
/** The approximate size of a message without its output. */
export const ENVELOPE_BYTES = 80;

export function brokenProtocol(reason: string): SkillcellError {
  return new SkillcellError("skill_failed", `The skill's cell sent a malformed message: ${reason}`, {
    hint: "A skill must leave standard output alone. Return its result, and log with `context.log` or `console`.",
  });
}

/** Serves the messages of one call. Nothing in them is trusted. */
export class CellCall {
  readonly id: number;
  readonly job: CellJob;
  readonly budget: Budget;
  refusals: CellOutcome["refusals"];
  readonly #send: (message: HostMessage) => void;
  readonly #drained: Sender["drained"];
  #open = 0;
  #isOver = false;

  constructor(
    id: number,
    job: CellJob,
    budget: Budget,
    send: (message: HostMessage) => void,
    drained: Sender["drained"],
  ) {
    this.id = id;
    this.job = job;
    this.budget = budget;
    this.#send = send;
    this.#drained = drained;
  }

  /**
   * Rejects an oversized frame before memory is allocated for it. No skill within its limits could send such a frame.
   */
  admit(jsonBytes: number, partBytes: number): void {
    const { output, memory } = this.job.limits;
    if (jsonBytes > output + MB || partBytes > Math.max(memory, output)) throw this.budget.exceeded("output");
  }

  receive(message: GuestMessage, bytes: number): void {
    if (message.type === "request") this.#answer(message.request, message.operation, message.args, bytes);
    else if (message.type === "readings" && isRecord(message.readings)) this.job.tape?.add(message.readings, bytes);
    else if (message.type === "progress") this.#progress(message);
    else if (message.type === "log" && LOG_LEVELS.includes(message.level) && typeof message.message === "string") {
      this.chargeOutput(Math.max(16, bytes - ENVELOPE_BYTES / 2));
      this.job.log({ level: message.level, message: message.message, data: message.data });
    } else throw brokenProtocol("its type is unknown.");
  }

  chargeOutput(bytes: number): void {
    const error = this.budget.chargeOutput(bytes);
    if (error) throw error;
  }

  end(): void {
    this.#isOver = true;
  }

  #progress({ done, total, message }: Omit<Progress, "skill">): void {
    if (!Number.isFinite(done)) return;
    const text = typeof message === "string" ? message.slice(0, 500) : undefined;
    this.job.progress({ done, total: Number.isFinite(total) ? total : undefined, message: text });
  }

  #answer(request: number, operation: unknown, args: unknown, bytes: number): void {
    if (!Number.isInteger(request) || typeof operation !== "string" || !isRecord(args))
      throw brokenProtocol("it is no request.");
    if (++this.#open > MAX_OPEN_REQUESTS) throw brokenProtocol("too many requests are open.");
    const reply = (outcome: { value: unknown } | { error: Failure }) => {
      this.#open--;
      if (!this.#isOver) this.#send({ type: "reply", request, ...outcome });
    };
    this.job.perform(operation, args, { bytes, drained: this.#drained }).then(
      (value) => reply({ value }),
      (error: unknown) => reply({ error: this.#remember(request, toFailure(error)) }),
    );
  }

  #remember(request: number, failure: Failure): Failure {
    this.refusals ??= new Map();
    this.refusals.set(request, failure);
    if (this.refusals.size > MAX_REFUSALS) this.refusals.delete(this.refusals.keys().next().value as number);
    return failure.code === "internal" ? { ...failure, details: {} } : failure;
  }
}
