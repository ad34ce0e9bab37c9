import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Cancellation } from "../../../contract/cancellation.js";
import { SkillcellError } from "../../../contract/errors.js";
import type { LogEntry } from "../../../contract/result.js";
import type { StepState } from "../../../contract/workflow.js";
import type { RunOptions } from "../../../runtime/index.js";
import { MOST_REFUSALS, type Question, REFUSAL, type RunOutcome, type View } from "../messages.js";
import { plainMarks } from "../run-redactor.js";
import { describeRun, outcomeOf } from "./outcome.js";
import { answerQuestion, cancelRun, viewOf, withRequestDeadline } from "./requests.js";
import type { Temporal } from "./temporal.js";

/** Polling backs off, because each poll loads the server and a worker, and a gateway may follow a thousand runs. */
const POLL_MS = { watched: { first: 250, most: 1000 }, unwatched: { first: 1000, most: 10_000 } };
/** How long the server may be unreachable before the caller gets an error. The run itself continues. */
const MAX_OUTAGE_MS = 60_000;
const UNTAKEN_MS = 5000;
/** The state of a task or an activity that no worker has picked up. */
const SCHEDULED = 1;
/** Temporal's client leaves a listener on a signal for each request, so the signal is replaced after this long. */
const WAIT_MS = 600_000;
/** The length of a history that no worker has added to. */
const UNTAKEN = 2;

interface FollowOptions extends Pick<RunOptions, "confirm"> {
  skill: string;
  log(entry: LogEntry): void;
  showSteps(steps: StepState[]): void;
  /** Cancels the run, which undoes its steps. */
  ending: Cancellation;
  /** Stops following, and leaves the run going. */
  leaving: Cancellation;
  /** Whether to skip the logs from before following began. */
  isLate: boolean;
  /** Whether a person sees the steps as they go. */
  isWatched: boolean;
}

/** Polls one run until it ends. It reports steps and logs, and forwards a cancellation and confirmations to the run. */
export class Follower {
  readonly #temporal: Temporal;
  readonly #id: string;
  readonly #options: FollowOptions;
  readonly #warned = new Set<string>();
  #untaken = { at: "", since: 0 };
  #waiting = new AbortController();
  /** When the server last answered. Time spent waiting for a person does not count as an outage. */
  #heardAt = Date.now();
  #logsSeen: number | undefined;
  #historySeen = "";
  #isCancelSent = false;
  #isOver = false;

  constructor(temporal: Temporal, id: string, options: FollowOptions) {
    this.#temporal = temporal;
    this.#id = id;
    this.#options = options;
    this.#logsSeen = options.isLate ? undefined : 0;
  }

  /**
   * Returns the run's outcome, or the confirmation that it is parked on. It rejects if following stops before either.
   */
  async follow(): Promise<RunOutcome | { parked: Question }> {
    const { ending, leaving } = this.#options;
    const outcome = await leaving
      .race(
        new Promise<RunOutcome | { parked: Question }>((resolve, reject) => {
          ending.watch(() => this.#cancel().catch(reject));
          for (const way of [this.#end(), this.#watch()]) way.then((found) => found && resolve(found), reject);
        }),
      )
      .finally(() => {
        this.#isOver = true;
        this.#waiting.abort();
      });
    if ("parked" in outcome) return outcome;
    const shown = plainMarks(outcome);
    this.#show(shown);
    return shown;
  }

  #end(): Promise<RunOutcome | undefined> {
    const { client } = this.#temporal;
    return this.#retrying(() => {
      this.#waiting = new AbortController();
      setMaxListeners(0, this.#waiting.signal);
      const wait = () => client.withDeadline(Date.now() + WAIT_MS, () => outcomeOf(this.#temporal, this.#id));
      return client.withAbortSignal(this.#waiting.signal, wait);
    });
  }

  async #cancel(): Promise<void> {
    await this.#retrying(() => cancelRun(this.#temporal, this.#id));
    [this.#isCancelSent, this.#historySeen] = [true, ""];
  }

  async #watch(): Promise<{ parked: Question } | undefined> {
    const { confirm, ending, isWatched } = this.#options;
    const { first, most } = isWatched ? POLL_MS.watched : POLL_MS.unwatched;
    for (let pause = first; !this.#isOver; pause = Math.min(pause * 1.5, most)) {
      await sleep(pause, undefined, { ref: false });
      const wasCancelled = this.#isCancelSent;
      const { question, isParked } = (await this.#retrying(() => this.#poll())) ?? {};
      if (!question || this.#isOver) continue;
      if (!confirm && !ending.reason && isParked) return { parked: question };
      // After a cancellation, only an undo step asks for confirmation. If nobody can be asked, the answer is no.
      if (ending.reason ? !wasCancelled : !confirm) continue;
      const { id, skill, input, abilities } = question;
      this.#heardAt = Number.POSITIVE_INFINITY;
      const [answer] = await Promise.allSettled([confirm?.({ skill, input, abilities })]);
      this.#heardAt = Date.now();
      if (ending.reason && !wasCancelled) continue;
      if (answer.status === "rejected" && !ending.reason) throw answer.reason;
      const isConfirmed = answer.status === "fulfilled" && answer.value === true;
      await this.#retrying(() => answerQuestion(this.#temporal, this.#id, id, isConfirmed));
      pause = first;
    }
    return undefined;
  }

  async #poll(): Promise<View | undefined> {
    const temporal = this.#temporal;
    const { runId, historyLength, raw, status } = await withRequestDeadline(temporal, () =>
      describeRun(temporal, this.#id),
    );
    this.#heardAt = Date.now();
    if (status.name !== "RUNNING" || this.#isOver) return undefined;
    for (const { lastFailure, attempt } of raw.pendingActivities ?? []) {
      if (lastFailure?.applicationFailureInfo?.type !== REFUSAL) continue;
      const hint = "The run waits on Temporal for a worker that has it.";
      if (Number(attempt) > MOST_REFUSALS) throw new SkillcellError("integrity", String(lastFailure.message), { hint });
      this.#warn(`${lastFailure.message} Another is being tried.`);
    }
    if (Number(raw.pendingWorkflowTask?.attempt) > 2)
      this.#warn("Workers fail to go on with this run. Their logs say why.");
    const at = `${runId} ${historyLength}`;
    const isUntaken = [raw.pendingWorkflowTask, ...(raw.pendingActivities ?? [])].some(
      (task) => task?.state === SCHEDULED && !("lastFailure" in task && task.lastFailure?.applicationFailureInfo),
    );
    if (!isUntaken || this.#untaken.at !== at) this.#untaken = { at, since: Date.now() };
    if (Date.now() - this.#untaken.since > UNTAKEN_MS)
      this.#warn(`This run waits for a free worker. \`skillcell worker ${temporal.flag}\` starts one.`);
    if (historyLength <= UNTAKEN || this.#historySeen === at) return undefined;
    const view = await viewOf(temporal, this.#id, this.#logsSeen);
    this.#historySeen = at;
    if (!this.#isOver) this.#show(view);
    return view;
  }

  #show({ steps, logs: { count, recent } }: View): void {
    const unseen = count - (this.#logsSeen ?? count);
    for (const entry of unseen > 0 ? recent.slice(-unseen) : []) this.#options.log(entry);
    this.#logsSeen = count;
    this.#options.showSteps(steps);
  }

  #warn(message: string): void {
    if (!this.#warned.has(message)) this.#options.log({ skill: this.#options.skill, level: "warn", message });
    this.#warned.add(message);
  }

  /** Retries while the server is unreachable. Returns `undefined` once following has ended. */
  async #retrying<Value>(work: () => Promise<Value>): Promise<Value | undefined> {
    while (!this.#isOver) {
      try {
        return await work();
      } catch (error) {
        const mayPass = error instanceof SkillcellError && error.retryable;
        if (!mayPass || Date.now() - this.#heardAt > MAX_OUTAGE_MS) throw error;
      }
      if (!this.#isOver) await sleep(POLL_MS.watched.first);
    }
    return undefined;
  }
}
