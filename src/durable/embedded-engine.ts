import { hash } from "node:crypto";
import { Cancellation } from "../contract/cancellation.js";
import { fromFailure, type SkillcellError, toFailure } from "../contract/errors.js";
import type { Outcome, StepState, Workflow } from "../contract/workflow.js";
import type { Execution } from "../runners/runner.js";
import type { Attempt, WorkflowEngine } from "../workflow/engine.js";
import { inputsMayChange } from "../workflow/step-memory.js";
import { type AttemptKey, Checkpoints } from "./checkpoints.js";
import type { DurableRun } from "./durable-run.js";
import { AwaitingConfirmation, Parking } from "./parking.js";
import { StepCall, type StepScope } from "./step-call.js";
import type { WorkflowCall } from "./workflow-call.js";

const digest = (text: string): string => hash("sha256", text).slice(0, 32);

/** Runs a workflow's steps as nested calls in this process. With a durable run, it checkpoints each outcome. */
export class EmbeddedEngine implements WorkflowEngine {
  readonly os = process.platform;
  readonly startedAt: number;
  readonly ending = new Cancellation();
  readonly checkpoints: Checkpoints | undefined;
  states: StepState[] = [];
  readonly #call: WorkflowCall;
  readonly #perform: Execution["perform"];
  readonly #run: DurableRun | undefined;
  readonly #attemptId: string;
  readonly #halting: Cancellation;
  readonly #parking = new Parking();
  readonly #inputsMayChange: boolean;
  readonly #confirmed = new Set<string>();
  #playing: Promise<void> | undefined;

  /** `wanted` fires when the run should end. That takes effect once the old checkpoints have been played back. */
  constructor(
    call: WorkflowCall,
    workflow: Workflow,
    { perform }: Execution,
    run: DurableRun | undefined,
    wanted: Cancellation,
  ) {
    this.#call = call;
    this.#perform = perform;
    this.#run = run;
    this.#attemptId = call.step?.scope?.attemptId ?? String(run?.epoch);
    this.#halting = run?.halting ?? new Cancellation();
    this.#inputsMayChange = inputsMayChange(workflow);
    this.startedAt = run?.start.startedAt ?? call.mode.simulation?.playback?.startedAt ?? call.recording.startedAt;
    this.checkpoints = run && new Checkpoints(run, call.idempotencyKey, this.#attemptId);
    const goLive = () => {
      this.#playing = undefined;
      wanted.watch((reason) => this.#end(reason));
    };
    if (this.checkpoints?.clock === undefined) goLive();
    else this.#playing = this.checkpoints.play((failure) => this.ending.cancel(fromFailure(failure))).then(goLive);
  }

  async call(attempt: Attempt, cancellation: Cancellation): Promise<Outcome> {
    const key = this.#keyOf(attempt);
    const recalled = this.checkpoints?.recall(key);
    if (recalled) return recalled;
    if (this.#playing) await this.#playing;
    let outcome = await this.#parking.during(this.#callStep(attempt, key, cancellation));
    while (outcome instanceof AwaitingConfirmation) {
      this.#mark(attempt, "waiting");
      if (await this.#parking.hold(cancellation)) throw outcome;
      outcome = await this.#parking.during(this.#callStep(attempt, key, cancellation));
    }
    if ("error" in outcome && outcome.error.details.isUnpinned && attempt.role !== "undo")
      this.#halting.cancel(fromFailure(outcome.error));
    if ("output" in outcome || !this.#halting.reason) this.checkpoints?.noteOutcome(key, outcome);
    this.#halting.throwIfCancelled();
    return outcome;
  }

  /** A test and a dry run do not wait. A resumed run waits only for the time that is left. */
  async sleep(ms: number, after: Attempt, cancellation: Cancellation): Promise<void> {
    const timeOf = (attempt: number) => this.checkpoints?.timeOf({ ...this.#keyOf(after), attempt });
    const left = Math.min(ms, (timeOf(after.attempt) ?? Date.now()) + ms - Date.now());
    if (left <= 0 || timeOf(after.attempt + 1) || !this.#call.mode.isLive) return;
    let timer: NodeJS.Timeout | undefined;
    let stops: (() => void)[] = [];
    await this.#parking.during(
      new Promise((wake) => {
        timer = setTimeout(wake, left);
        stops = [cancellation.watch(wake), this.#halting.watch(wake)];
      }),
    );
    clearTimeout(timer);
    for (const stop of stops) stop();
    this.#halting.throwIfCancelled();
  }

  now(): number {
    return this.checkpoints?.clock ?? Date.now();
  }

  report(steps: StepState[]): void {
    if (steps !== this.states) this.#call.recording.notes = { steps };
    this.states = steps;
    if (this.#run) this.#run.needsRefresh = true;
    this.#call.showSteps(steps);
  }

  async caughtUp(): Promise<void> {
    await this.#playing;
  }

  #end(reason: SkillcellError): void {
    if (this.ending.reason || this.#halting.reason) return;
    this.checkpoints?.noteEnding(toFailure(reason));
    if (!this.#halting.reason) this.ending.cancel(reason);
  }

  #mark({ step }: Attempt, status: StepState["status"]): void {
    Object.assign(this.states.find(({ name }) => name === step) ?? {}, { status });
    this.report(this.states);
  }

  #keyOf({ unit, role, attempt, input }: Attempt): AttemptKey {
    return { unit, role, attempt, input: this.#inputsMayChange ? digest(JSON.stringify(input)) : "" };
  }

  async #callStep(
    attempt: Attempt,
    key: AttemptKey,
    cancellation: Cancellation,
  ): Promise<Outcome | AwaitingConfirmation> {
    this.#halting.throwIfCancelled();
    const { unit, skill, input } = attempt;
    const work = `${key.role}#${key.input}`;
    const timesUndone = this.checkpoints?.timesUndone(unit);
    const idempotencyKey = digest(`${this.#call.idempotencyKey}\n${unit}\n${work}\n${timesUndone}`);
    const hasBegun = this.#run?.hasScope(idempotencyKey) === true;
    if (cancellation.reason && !hasBegun) return { error: toFailure(cancellation.reason) };
    const step: StepCall = new StepCall(attempt, {
      idempotencyKey,
      cancellations: hasBegun ? [this.#halting] : [cancellation, this.#halting],
      scope: this.#run && {
        attemptId: `${this.#attemptId}.${attempt.attempt}`,
        ending: hasBegun ? cancellation : undefined,
        confirm: this.#confirmer(unit, work, (awaited) => step.waitFor(awaited)),
      },
    });
    try {
      return { output: await this.#perform("call", { skill, input, step }) };
    } catch (error) {
      const failure = toFailure(error);
      const isParked = failure.code === "confirmation_required" && step.awaited && !this.#run?.isCancelled;
      return isParked && step.awaited ? new AwaitingConfirmation(attempt.step, step.awaited) : { error: failure };
    }
  }

  /** A confirmation is a checkpoint, so it holds for every attempt at its call. */
  #confirmer(unit: string, work: string, waitFor: StepCall["waitFor"]): StepScope["confirm"] {
    const asked: string[] = [];
    return async (awaited, ask) => {
      const name = `${work}#yes ${awaited.key} ${asked.filter((key) => key === awaited.key).length}`;
      const { host, idempotencyKey: scope } = this.#call;
      asked.push(awaited.key);
      if (this.#confirmed.has(unit + name) || this.checkpoints?.isConfirmed(unit, name)) return true;
      if (!ask) waitFor({ ...awaited, place: { scope, unit, name } });
      if (!ask || (await host.closing.race(ask())) !== true) return false;
      this.#confirmed.add(unit + name);
      this.checkpoints?.noteConfirmed(unit, name);
      return true;
    };
  }
}
