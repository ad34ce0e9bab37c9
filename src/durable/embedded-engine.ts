import { hash } from "node:crypto";
import { Cancellation } from "../contract/cancellation.js";
import { fromFailure, type SkillcellError, toFailure } from "../contract/errors.js";
import { callSteps, type Outcome, type StepState, type Workflow } from "../contract/workflow.js";
import type { Execution } from "../runners/runner.js";
import type { Call } from "../runtime/call.js";
import { StepCall, type StepScope } from "./step-call.js";
import type { Attempt, Engine } from "../workflow/engine.js";
import { Checkpoints } from "./checkpoints.js";
import type { DurableRun } from "./durable-run.js";
import { AwaitingConfirmation, Parking } from "./parking.js";

const digest = (text: string): string => hash("sha256", text).slice(0, 32);

/** Runs a workflow's steps as nested calls in this process. With a durable run, it checkpoints each outcome. */
export class EmbeddedEngine implements Engine {
  readonly os = process.platform;
  readonly startedAt: number;
  readonly ending = new Cancellation();
  readonly ledger: Checkpoints | undefined;
  states: StepState[] = [];
  readonly #call: Call;
  readonly #perform: Execution["perform"];
  readonly #run: DurableRun | undefined;
  readonly #turn: string;
  readonly #halting: Cancellation;
  readonly #parking = new Parking();
  /** After an undo, a step's input may differ from what it was. It is then other work. */
  readonly #inputsMayChange: boolean;
  readonly #confirmed = new Set<string>();
  #playing: Promise<void> | undefined;

  /** `wanted` fires when the run should end. That takes effect once the old checkpoints have been played. */
  constructor(
    call: Call,
    workflow: Workflow,
    { perform }: Execution,
    run: DurableRun | undefined,
    wanted: Cancellation,
  ) {
    this.#call = call;
    this.#perform = perform;
    this.#run = run;
    this.#turn = call.step?.nest?.turn ?? String(run?.epoch);
    this.#halting = run?.halting ?? new Cancellation();
    this.#inputsMayChange = callSteps(workflow.steps).some(({ undo }) => undo);
    this.startedAt = run?.start.startedAt ?? call.options.simulation?.playback?.startedAt ?? call.recording.startedAt;
    this.ledger = run && new Checkpoints(run, call.idempotencyKey, this.#turn);
    const goLive = () => {
      this.#playing = undefined;
      wanted.watch((reason) => this.#end(reason));
    };
    if (this.ledger?.clock === undefined) goLive();
    else this.#playing = this.ledger.play((failure) => this.ending.cancel(fromFailure(failure))).then(goLive);
  }

  async call(attempt: Attempt, cancellation: Cancellation): Promise<Outcome> {
    const work = this.#workOf(attempt);
    const name = `${work}#${attempt.attempt}`;
    const recalled = this.ledger?.recall(attempt.unit, name);
    if (recalled) return recalled;
    if (this.#playing) await this.#playing;
    let outcome = await this.#parking.during(this.#make(attempt, work, cancellation));
    while (outcome instanceof AwaitingConfirmation) {
      this.#mark(attempt, "waiting");
      if (await this.#parking.hold(cancellation)) throw outcome;
      outcome = await this.#parking.during(this.#make(attempt, work, cancellation));
    }
    if ("error" in outcome && outcome.error.details.isUnpinned && attempt.role !== "undo")
      this.#halting.cancel(fromFailure(outcome.error));
    if ("output" in outcome || !this.#halting.reason) this.ledger?.note(attempt.unit, name, outcome);
    this.#halting.throwIfCancelled();
    return outcome;
  }

  /** A test and a dry run do not wait. A resumed run waits only for what is left. */
  async sleep(ms: number, after: Attempt, cancellation: Cancellation): Promise<void> {
    const timeOf = (count: number) => this.ledger?.timeOf(after.unit, `${this.#workOf(after)}#${count}`);
    const left = Math.min(ms, (timeOf(after.attempt) ?? Date.now()) + ms - Date.now());
    if (left <= 0 || timeOf(after.attempt + 1) || this.#call.dryRun || this.#call.options.simulation) return;
    let timer: NodeJS.Timeout | undefined;
    let unwatch = (): void => undefined;
    await this.#parking.during(
      new Promise((wake) => {
        timer = setTimeout(wake, left);
        unwatch = new StepCall(after, "", [cancellation, this.#halting]).watch(wake);
      }),
    );
    clearTimeout(timer);
    unwatch();
    this.#halting.throwIfCancelled();
  }

  now(): number {
    return this.ledger?.clock ?? Date.now();
  }

  report(steps: StepState[]): void {
    if (steps !== this.states) this.#call.recording.notes = { steps };
    this.states = steps;
    if (this.#run) this.#run.hasNews = true;
    this.#call.showSteps(steps);
  }

  async caughtUp(): Promise<void> {
    await this.#playing;
  }

  #end(reason: SkillcellError): void {
    if (this.ending.reason || this.#halting.reason) return;
    this.ledger?.noteEnding(toFailure(reason));
    if (!this.#halting.reason) this.ending.cancel(reason);
  }

  #mark({ step }: Attempt, status: StepState["status"]): void {
    Object.assign(this.states.find(({ name }) => name === step) ?? {}, { status });
    this.report(this.states);
  }

  #workOf({ role, input }: Attempt): string {
    return `${role}#${this.#inputsMayChange ? digest(JSON.stringify(input)) : ""}`;
  }

  async #make(attempt: Attempt, work: string, cancellation: Cancellation): Promise<Outcome | AwaitingConfirmation> {
    this.#halting.throwIfCancelled();
    const { unit, skill, input } = attempt;
    const key = digest(`${this.#call.idempotencyKey}\n${unit}\n${work}\n${this.ledger?.timesUndone(unit)}`);
    const hasBegun = this.#run?.hasScope(key) === true;
    if (cancellation.reason && !hasBegun) return { error: toFailure(cancellation.reason) };
    const step = new StepCall(attempt, key, hasBegun ? [this.#halting] : [cancellation, this.#halting]);
    const [turn, ending] = [`${this.#turn}.${attempt.attempt}`, hasBegun ? cancellation : undefined];
    step.nest = this.#run && { turn, ending, confirm: this.#confirmer(unit, work, step) };
    try {
      return { output: await this.#perform("call", { skill, input, step }) };
    } catch (error) {
      const failure = toFailure(error);
      const isParked = failure.code === "confirmation_required" && step.awaited && !this.#run?.isCancelled;
      return isParked && step.awaited ? new AwaitingConfirmation(attempt.step, step.awaited) : { error: failure };
    }
  }

  /** A yes is a checkpoint, so it stands for every attempt at its call. */
  #confirmer(unit: string, work: string, step: StepCall): StepScope["confirm"] {
    const asked: string[] = [];
    return async (awaited, ask) => {
      const name = `${work}#yes ${awaited.key} ${asked.filter((key) => key === awaited.key).length}`;
      const { host, idempotencyKey: scope } = this.#call;
      asked.push(awaited.key);
      if (this.#confirmed.has(unit + name) || this.ledger?.timeOf(unit, name)) return true;
      if (!ask) step.awaited ??= { ...awaited, place: { scope, unit, name } };
      if (!ask || (await host.closing.race(ask())) !== true) return false;
      this.#confirmed.add(unit + name);
      this.ledger?.note(unit, name, true);
      return true;
    };
  }
}
