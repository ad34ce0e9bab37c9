import {
  ActivityFailure,
  CancellationScope,
  condition,
  proxyActivities,
  rootCause,
  upsertMemo,
} from "@temporalio/workflow";
import { Cancellation } from "../../../contract/cancellation.js";
import { SkillcellError, toFailure } from "../../../contract/errors.js";
import { formatSize, MB } from "../../../contract/units.js";
import type { StepState } from "../../../contract/workflow.js";
import type { AwaitedConfirmation } from "../../../storage/parked-table.js";
import { StepMemory } from "../../../workflow/step-memory.js";
import {
  type Activities,
  FORMAT,
  type Logs,
  type Question,
  type RunSettings,
  type Start,
  type StepAnswer,
  type StepRequest,
  type View,
} from "../messages.js";
import { AnswerJournal, type RecordedAnswer } from "./journal.js";

const MAX_LOGS = 200;
/** A worker that takes a run over must load and play all of its answers within one of Temporal's workflow tasks. */
const MOST = { calls: 20_000, bytes: 128 * MB };

/** Temporal retries only what a worker lost or refused. A skill's failure is an answer, and the interpreter retries that. */
const { step } = proxyActivities<Activities>({
  startToCloseTimeout: "365 days",
  heartbeatTimeout: "10s",
  retry: { initialInterval: "100ms", backoffCoefficient: 1.4, maximumInterval: "5s" },
  cancellationType: "WAIT_CANCELLATION_COMPLETED",
});

/** What a run takes to its next history. */
export interface Carried {
  startedAt: number;
  entries: RecordedAnswer[];
  logs: Logs;
}

/** What the workflows of one run share, and all that they ask of Temporal. */
export class IsolateRun {
  terms: RunSettings;
  steps: StepState[] = [];
  info: View["run"];
  readonly journal: AnswerJournal;
  readonly ending = new Cancellation();
  readonly memories: Map<string, StepMemory>;
  /** The answers to confirmations, by question id. */
  readonly answers = new Map<string, boolean>();
  readonly #epoch: number;
  readonly #logs: Logs;
  readonly #questions = new Map<string, Question>();
  readonly #used = { calls: 0, bytes: 0 };
  #pauses = 0;
  #hasContinued = false;

  constructor({ terms, epoch, kept = [] }: Start, { entries, startedAt, logs }: Carried) {
    this.terms = terms;
    this.journal = new AnswerJournal(entries, startedAt);
    this.memories = new Map(kept.map(([scope, units]) => [scope, new StepMemory(units)]));
    this.#epoch = epoch;
    this.#logs = logs;
  }

  view(logsSeen = 0): View {
    const { count, recent } = this.#logs;
    const [waiting] = this.#questions.values();
    const question = waiting && { ...waiting, hasContinued: this.#hasContinued || this.#epoch > 0 };
    const isParked = question && this.journal.isIdle && this.#pauses === 0;
    const logs = { count, recent: recent.slice(Math.max(0, recent.length - (count - logsSeen))) };
    return { format: FORMAT, steps: this.steps, logs, question, isParked, run: this.info };
  }

  async request(request: Omit<StepRequest, "terms">, cancellation: Cancellation): Promise<StepAnswer> {
    const answer = await this.journal.ask("activity", () =>
      this.#send({ ...request, terms: this.terms }, cancellation),
    );
    this.#used.bytes += answer.size ?? 0;
    this.#used.calls++;
    this.checkRoomFor(0);
    if (this.#used.bytes > MOST.bytes) this.#exhaust("bytes", `hold ${formatSize(MOST.bytes)} of outputs`);
    return answer;
  }

  /** Ends the run if that many more calls would be too many. */
  checkRoomFor(calls: number): void {
    if (this.#used.calls + calls > MOST.calls) this.#exhaust("calls", `make ${MOST.calls} calls`);
  }

  /** Returns true if the time ran out before a cancellation came. */
  async wait(ms: number, cancellation: Cancellation): Promise<boolean> {
    const until = this.journal.clock + ms;
    const isCut = () => cancellation.reason !== undefined;
    return !(await this.journal.ask("wait", async () => isCut() || condition(isCut, Math.max(1, until - Date.now()))));
  }

  /** Waits before a retry. The run does not count as parked meanwhile, because it still has work to do. */
  async pause(ms: number, cancellation: Cancellation): Promise<void> {
    this.#pauses++;
    await this.wait(ms, cancellation);
    this.#pauses--;
  }

  /** Waits for a person's answer. A cancellation counts as a refusal. */
  async confirm(stepName: string, awaited: AwaitedConfirmation, cancellation: Cancellation): Promise<boolean> {
    const id = `${this.#epoch}.${this.journal.nextRequest}.${awaited.key}`;
    this.#questions.set(id, { ...awaited, id, step: stepName });
    const isConfirmed = await this.journal.ask("wait", async () => {
      upsertMemo({ waiting: { skill: awaited.skill, since: Date.now() } });
      await condition(() => this.answers.has(id) || cancellation.reason !== undefined);
      this.#hasContinued = true;
      this.#questions.delete(id);
      if (this.#questions.size === 0) upsertMemo({ waiting: null });
      return this.answers.get(id) === true;
    });
    // After a handover the answer comes from the journal, and the wait above does not run.
    this.#hasContinued = true;
    this.#questions.delete(id);
    return isConfirmed;
  }

  async #send(request: StepRequest, cancellation: Cancellation): Promise<StepAnswer> {
    if (cancellation.reason) return { error: toFailure(cancellation.reason) };
    const scope = new CancellationScope();
    const unwatch = cancellation.watch(() => scope.cancel());
    try {
      const { logs = [], ...answer } = await scope.run(() => step(request));
      this.#logs.count += logs.length;
      this.#logs.recent = [...this.#logs.recent, ...logs].slice(-MAX_LOGS);
      return answer;
    } catch (error) {
      if (!cancellation.reason && !(error instanceof ActivityFailure)) throw error;
      const lost = new SkillcellError("unavailable", `Temporal gave up the step: ${rootCause(error)}`);
      return { error: toFailure(cancellation.reason ?? lost) };
    } finally {
      unwatch();
    }
  }

  #exhaust(limit: keyof typeof MOST, what: string): void {
    this.ending.cancel(
      new SkillcellError("resource_exhausted", `A run on Temporal may ${what}, and this one needs more.`, {
        hint: "Let each call take a batch of items and return less, or split the work over several runs.",
        details: { limit, allowed: MOST[limit] },
      }),
    );
  }
}
