import { randomUUID } from "node:crypto";
import {
  acceptedContent,
  type InputRequiredResult,
  inputRequired,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { cancelledError } from "../../contract/errors.js";
import type { Confirmation, LogEntry, Progress, Result } from "../../contract/result.js";
import { clip } from "../../runners/thrown.js";
import { type Call, createCall, type Host, startCall } from "../../runtime/index.js";

export const ANSWER_MS = 10 * 60_000;
const SHOWN_INPUT = 4000;

/** The part of `McpTransport` that a held call uses. */
interface HeldCallOwner {
  readonly host: Host;
  readonly isOnStdio: boolean;
  readonly held: Map<string, HeldCall>;
}

interface Question {
  confirmation: Confirmation;
  answer(isConfirmed: boolean): void;
}

function elicitation({ skill, input, abilities }: Confirmation, requestState: string): InputRequiredResult {
  const could = abilities.length > 0 ? `\n\nIt could: ${abilities.join("; ")}.` : "";
  const confirm = inputRequired.elicit({
    message: `Run the skill "${skill}" with this input?\n\n${clip(JSON.stringify(input), SHOWN_INPUT)}${could}`,
    requestedSchema: {
      type: "object",
      properties: { confirm: { type: "boolean", title: "Run it" } },
      required: ["confirm"],
    },
  });
  return inputRequired({ inputRequests: { confirm }, requestState });
}

/**
 * One call, which may span several requests: a question ends a request, and the client sends it again with the answer.
 * The call stays alive in between, so nothing that it has done is done twice.
 */
export class HeldCall {
  readonly call: Call;
  readonly #transport: HeldCallOwner;
  readonly #questions: Question[] = [];
  #context: ServerContext | undefined;
  #ended: Promise<Result> | undefined;
  #wake: (() => void) | undefined;
  #expiry: NodeJS.Timeout | undefined;
  #done = Number.NEGATIVE_INFINITY;

  constructor(transport: HeldCallOwner, skill: string, caller: string, canAsk: boolean, traceparent: unknown) {
    this.#transport = transport;
    this.call = createCall(transport.host, skill, {
      door: "mcp",
      isOnStdio: transport.isOnStdio,
      caller,
      park: true,
      traceparent: typeof traceparent === "string" ? traceparent : undefined,
      confirm: canAsk ? (confirmation) => this.#ask(confirmation) : undefined,
      onLog: (entry) => this.#log(entry),
      onProgress: (progress) => this.#progress(progress),
    });
  }

  readonly cancel = (): void => this.call.cancellation.cancel(cancelledError());

  /** Serves one request. */
  async advance(context: ServerContext, input: unknown): Promise<Result | InputRequiredResult> {
    const signals = context.http?.req ? [context.mcpReq.signal, context.http.req.signal] : [context.mcpReq.signal];
    for (const signal of signals) signal.addEventListener("abort", this.cancel);
    if (signals.some(({ aborted }) => aborted)) this.cancel();
    this.#context = context;
    clearTimeout(this.#expiry);
    this.#questions.shift()?.answer(acceptedContent(context.mcpReq.inputResponses, "confirm")?.confirm === true);
    const asked = new Promise<void>((wake) => {
      this.#wake = wake;
      if (this.#questions.length > 0) wake();
    });
    this.#ended ??= startCall(this.call, input);
    const result = await Promise.race([this.#ended, asked]);
    for (const signal of signals) signal.removeEventListener("abort", this.cancel);
    this.#context = undefined;
    return result ?? this.#hold();
  }

  #hold(): InputRequiredResult {
    const state = randomUUID();
    this.#transport.held.set(state, this);
    this.#expiry = setTimeout(() => this.#transport.held.delete(state) && this.cancel(), ANSWER_MS).unref();
    return elicitation((this.#questions[0] as Question).confirmation, state);
  }

  #ask(confirmation: Confirmation): Promise<boolean> {
    return new Promise((answer) => {
      this.#questions.push({ confirmation, answer });
      this.#wake?.();
    });
  }

  #log({ level, message, data, skill }: LogEntry): void {
    const said = data === undefined ? message : { message, data };
    this.#context?.mcpReq.log(level === "warn" ? "warning" : level, said, skill).catch(this.cancel);
  }

  /** MCP requires each progress value to be greater than the last. */
  #progress({ done, total, message }: Progress): void {
    const progressToken = this.#context?.mcpReq._meta?.progressToken;
    if (progressToken === undefined || done <= this.#done) return;
    this.#done = done;
    const params = { progressToken, progress: done, total, message };
    this.#context?.mcpReq.notify({ method: "notifications/progress", params }).catch(this.cancel);
  }
}
