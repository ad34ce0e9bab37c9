import { hash } from "node:crypto";
import type { Cancellation } from "../../../contract/cancellation.js";
import { fromFailure, SkillcellError, toFailure } from "../../../contract/errors.js";
import type { LogEntry } from "../../../contract/result.js";
import { KB } from "../../../contract/units.js";
import { hideGranted } from "../../../durable/run-steps.js";
import { type NestedWorkflow, StepCall } from "../../../durable/step-call.js";
import { clip } from "../../../runners/thrown.js";
import type { CallOptions, Host } from "../../../runtime/index.js";
import { type Call, callStep, createCall, startCall } from "../../../runtime/index.js";
import type { Opened, Pin, StepAnswer, StepRequest } from "../messages.js";
import { RunRedactor } from "../run-redactor.js";
import { CodeMismatch, innermostOf, outermostOf } from "./frames.js";

/** Limits on the logs that are returned with a step. The worker's own record has more. */
const LOGS = { entries: 50, text: KB };

/** One request of a run, carried out on this worker by the call path. */
export class HostedStep {
  readonly #host: Host;
  readonly #request: StepRequest;
  readonly #step: StepCall;
  readonly #logs: LogEntry[] = [];
  #pins: Pin[] = [];
  #outermost: Call | undefined;
  #opened: Opened | undefined;
  #refusal: CodeMismatch | undefined;

  constructor(host: Host, request: StepRequest, cancellation: Cancellation) {
    const { attempt, place, inputMayChange, above, begun } = request;
    const work = inputMayChange ? `${place}\n${JSON.stringify(attempt.input)}` : place;
    this.#host = host;
    this.#request = request;
    const yeses = [...(request.yeses ?? [])];
    this.#step = new StepCall(attempt, {
      idempotencyKey: above.length === 0 ? place : hash("sha256", work).slice(0, 32),
      cancellations: [cancellation],
      begun,
      runSteps: (nested) => this.#openOrClose(nested),
      scope: {
        attemptId: "",
        confirm: async (awaited) => {
          if (yeses.includes(awaited.key)) return yeses.splice(yeses.indexOf(awaited.key), 1).length > 0;
          this.#step.waitFor(awaited);
          return false;
        },
      },
    });
  }

  /**
   * A step that is itself a workflow comes here twice. The first time it stops after its checks, and Temporal runs its steps.
   * The second time it ends with their outcome, and is recorded.
   */
  #openOrClose({ run, recording, isOutermost, verified, workflow, input, limits }: NestedWorkflow): unknown {
    const { closing, terms, begun } = this.#request;
    if (closing) {
      recording.notes = { steps: closing.steps };
      recording.cost = verified.skill.contract.cost ?? 0;
      if ("error" in closing.outcome) throw fromFailure(closing.outcome.error);
      return closing.outcome.output;
    }
    const { id, skill: name, version } = run;
    const allowed = Math.min(limits.timeout, (isOutermost && terms.timeoutMs) || limits.timeout);
    const timeoutMs = Number.isFinite(allowed) ? allowed : undefined;
    this.#opened = {
      begun: { id, startedAt: recording.startedAt, ...begun },
      name,
      version,
      workflow,
      input,
      timeoutMs,
      key: this.#step.idempotencyKey,
      os: process.platform,
      pins: this.#pins,
    };
    recording.leaveToOtherProcess();
    throw new SkillcellError("cancelled", "Its steps run on Temporal.");
  }

  /**
   * Rejects with a `CodeMismatch`, or with another reason that the run may not continue here. `hold` receives the
   * outermost call.
   */
  async answer(hold: (outermost: Call) => void): Promise<StepAnswer> {
    const { terms, above, begun } = this.#request;
    const [outermost, pins] = await outermostOf(this.#host, terms, this.#options(above[0]?.id ?? begun?.id));
    const redactor = new RunRedactor(outermost.authorized, terms.nonce);
    this.#pins = pins;
    this.#outermost = outermost;
    hideGranted(this.#host.history.redactor, outermost.authorized.authority);
    hold(outermost);
    let answer: StepAnswer;
    try {
      const output = await this.#call(outermost, redactor);
      answer = { output: this.#request.closing ? null : output };
    } catch (error) {
      if (this.#refusal) throw this.#refusal;
      const [failure, { awaited }] = [toFailure(error), this.#step];
      const isAwaited = awaited && failure.code === "confirmation_required";
      answer = this.#opened ? { opened: this.#opened } : isAwaited ? { awaited } : { error: failure };
    }
    const size = JSON.stringify(answer).length;
    return redactor.hide({ ...answer, size, logs: this.#logs.length > 0 ? this.#logs : undefined });
  }

  async #call(outermost: Call, redactor: RunRedactor): Promise<unknown> {
    const { above, attempt, begun, place } = this.#request;
    // A name may hold a variable's value too, as `deploy-production` does.
    const { input, skill, frames } = redactor.reveal({
      input: attempt.input,
      skill: attempt.skill,
      frames: above.slice(1),
    });
    if (above.length > 0) return callStep(await innermostOf(outermost, frames), skill, input, this.#step);
    // The process that started the run has already counted the call for its caller, and writes its record.
    const isTheirs = begun?.isRecorded === true;
    const options = { ...outermost.options, idempotencyKey: place, ...(isTheirs && { caller: undefined }) };
    const call = createCall(this.#host, skill, options, this.#step);
    if (isTheirs) call.recording.leaveToOtherProcess();
    const unwatch = this.#step.watch((reason) => call.cancellation.cancel(reason));
    const result = await startCall(call, input).finally(unwatch);
    if (result.ok) return result.output;
    throw fromFailure(result.error);
  }

  /** The options are copied one by one, so that nothing else in a message can become an option. */
  #options(id: string | undefined): CallOptions {
    const { deny, record, model, caller, traceparent, traceId } = this.#request.terms.options;
    return {
      deny,
      record,
      model,
      caller,
      traceparent,
      traceId,
      id,
      door: "temporal",
      checkPinned: ({ identity, skill }) => {
        if (this.#pins.some((pin) => pin[1] === identity)) return;
        this.#refusal = new CodeMismatch(skill.contract.name);
        throw this.#refusal;
      },
      onLog: (entry) => {
        if (this.#logs.length >= LOGS.entries || this.#request.closing || this.#request.above.length === 0) return;
        const { skill, level, message, data } = this.#outermost?.privacy.hide(entry) ?? entry;
        const isSmall = (JSON.stringify(data)?.length ?? 0) <= LOGS.text;
        this.#logs.push({ skill, level, message: clip(message, LOGS.text), data: isSmall ? data : undefined });
      },
    };
  }
}
