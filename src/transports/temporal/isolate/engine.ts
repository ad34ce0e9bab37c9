import { Cancellation } from "../../../contract/cancellation.js";
import { SkillcellError, toFailure } from "../../../contract/errors.js";
import { limitExceeded } from "../../../contract/limits.js";
import type { Outcome, StepState } from "../../../contract/workflow.js";
import type { Attempt, WorkflowEngine } from "../../../workflow/engine.js";
import { stepTimeout } from "../../../workflow/engine.js";
import { interpret } from "../../../workflow/interpreter.js";
import type { UnitMemory } from "../../../workflow/step-memory.js";
import { inputsMayChange, StepMemory } from "../../../workflow/step-memory.js";
import type { Frame, Opened, StepRequest } from "../messages.js";
import type { IsolateRun } from "./run.js";

type Request = Omit<StepRequest, "terms">;

/** What a call needs from the workflow that makes it. */
interface Placement {
  yeses: UnitMemory["yeses"];
  /** Marks the steps above the call as waiting, and returns the function that clears the mark. */
  markWaiting(): () => void;
}

/** Runs one workflow's steps as activities. */
class TemporalEngine implements WorkflowEngine {
  readonly os: string;
  readonly startedAt: number;
  readonly ending = new Cancellation();
  readonly memory: StepMemory;
  states: StepState[] = [];
  readonly #run: IsolateRun;
  readonly #above: Frame[];
  readonly #key: string;
  readonly #placement: Placement;
  readonly #inputMayChange: boolean;

  constructor(run: IsolateRun, above: Frame[], { os, key, workflow }: Opened, placement: Placement) {
    this.os = os;
    this.startedAt = (above[0] as Frame).startedAt;
    this.memory = run.memories.get(key) ?? new StepMemory();
    this.#run = run;
    this.#above = above;
    this.#key = key;
    this.#placement = placement;
    this.#inputMayChange = inputsMayChange(workflow);
    run.memories.set(key, this.memory);
  }

  async call(attempt: Attempt, cancellation: Cancellation): Promise<Outcome> {
    const recalled = this.memory.recall(attempt)?.outcome;
    if (recalled) return recalled;
    const { unit, role, input } = attempt;
    const { outcomes, yeses, timesUndone } = this.memory.of(unit);
    const [place, inputMayChange] = [[this.#key, unit, role, timesUndone].join("\n"), this.#inputMayChange];
    const placement = { yeses, markWaiting: () => this.#markWaiting(attempt.step) };
    const outcome = await makeCall(
      this.#run,
      { above: this.#above, attempt, place, inputMayChange },
      placement,
      cancellation,
    );
    outcomes.push({ role, attempt: attempt.attempt, input: inputMayChange ? input : undefined, outcome });
    return outcome;
  }

  async sleep(ms: number, after: Attempt, cancellation: Cancellation): Promise<void> {
    if (!this.memory.recall({ ...after, attempt: after.attempt + 1 })) await this.#run.pause(ms, cancellation);
  }

  now(): number {
    return this.#run.journal.clock;
  }

  report(states: StepState[], changed?: StepState): void {
    if (changed?.items && changed.attempts === 0) this.#run.checkRoomFor(changed.items.total - changed.items.done);
    this.states = states;
    if (this.#above.length === 1) this.#run.steps = states;
  }

  #markWaiting(step: string): () => void {
    const state = this.states.find(({ name }) => name === step) as StepState;
    const [before, unmarkAbove] = [state.status, this.#placement.markWaiting()];
    state.status = "waiting";
    return () => {
      if (state.status === "waiting" && before !== "waiting") state.status = before;
      unmarkAbove();
    };
  }
}

/** Interprets a workflow that a worker has opened, and then has a worker finish and record its call. */
async function runOpened(
  run: IsolateRun,
  request: Request,
  opened: Opened,
  placement: Placement,
  outer: Cancellation,
): Promise<Outcome> {
  const { above, attempt } = request;
  const { begun, name, version, timeoutMs } = opened;
  if (above.length === 0) {
    run.terms = { ...run.terms, pins: opened.pins };
    run.info = { ...begun, skill: name, version };
  }
  const engine = new TemporalEngine(run, [...above, { ...begun, reference: attempt.skill }], opened, placement);
  const over = new Cancellation();
  const limit = async (ms: number, reason: SkillcellError) =>
    (await run.wait(ms, over)) && engine.ending.cancel(reason);
  if (timeoutMs !== undefined) limit(timeoutMs, limitExceeded("timeout", { timeout: timeoutMs }));
  if (attempt.timeoutMs !== undefined) limit(attempt.timeoutMs, stepTimeout(attempt.timeoutMs));
  const unwatch = outer.watch((reason) => engine.ending.cancel(reason));
  const conclusion = await interpret(opened.workflow, opened.input, engine);
  unwatch();
  over.cancel(new SkillcellError("cancelled", "The workflow has ended."));

  const outcome = "error" in conclusion ? { error: conclusion.error } : conclusion;
  const closing = { outcome, steps: engine.states };
  const closed = await run.request({ ...request, begun, closing }, new Cancellation());
  const failure = "error" in outcome ? outcome.error : "error" in closed ? closed.error : undefined;
  if (!failure) {
    run.memories.delete(opened.key);
    return outcome;
  }
  engine.memory.reopen("error" in conclusion ? conclusion.unfinished : []);
  return { error: above.length === 0 ? failure : { ...failure, details: { skill: name, ...failure.details } } };
}

/** Makes one attempt at a call. It waits for any confirmations, and runs the steps if the call is a workflow. */
export async function makeCall(
  run: IsolateRun,
  request: Request,
  placement: Placement,
  cancellation: Cancellation,
): Promise<Outcome> {
  const { step, role } = request.attempt;
  for (;;) {
    const yeses = placement.yeses.filter((yes) => yes.role === role).map(({ key }) => key);
    const answer = await run.request({ ...request, yeses }, cancellation);
    if ("opened" in answer) return runOpened(run, request, answer.opened, placement, cancellation);
    if ("output" in answer) return { output: answer.output };
    if ("error" in answer) return { error: answer.error };
    const unmark = placement.markWaiting();
    const isConfirmed = await run.confirm(step, answer.awaited, cancellation);
    unmark();
    const no = new SkillcellError(
      "confirmation_required",
      `The call of \`${answer.awaited.skill}\` was not confirmed.`,
    );
    if (!isConfirmed) return { error: toFailure(cancellation.reason ?? no) };
    placement.yeses.push({ role, key: answer.awaited.key });
  }
}
