import { cancelledError, messageOf, SkillcellError } from "../../contract/errors.js";
import type { Result } from "../../contract/result.js";
import type { NatsFleet } from "./fleet.js";
import type { Job, WorkerContext } from "./job.js";

const ALIVE_MS = 1000;
/** A call past the queue's bound is held for this long, in case another worker has room for it. */
const OVERFLOW_MS = 250;
/** A cancellation can overtake a call that is passing from one worker to another. */
const REMEMBER_MS = 5000;

/**
 * A worker's jobs. As many start as there are free slots. The rest wait in a queue, from which other workers can take
 * them.
 */
export class Intake {
  readonly waiting = new Set<Job>();
  /** Called after each change in the queue or in the number of free slots. */
  onChange: () => void = () => undefined;
  readonly #worker: WorkerContext;
  readonly #fleet: NatsFleet;
  /** Every job that has not been answered yet, with its timers. */
  readonly #held = new Map<Job, NodeJS.Timeout[]>();
  readonly #cancelled = new Map<string, number>();
  readonly #timer = setInterval(() => this.#tick(), ALIVE_MS);
  #running = 0;
  #callbacks = 0;
  #refusal: SkillcellError | undefined;

  constructor(worker: WorkerContext, fleet: NatsFleet) {
    this.#worker = worker;
    this.#fleet = fleet;
    fleet.onOutward = () => this.#advance();
  }

  get room(): number {
    return this.#worker.host.admission.slots - this.#running;
  }

  get isIdle(): boolean {
    return this.#held.size + this.#callbacks === 0;
  }

  add(job: Job, error = job.error): void {
    const { id, timeout_ms: timeout } = job.request;
    const timers: NodeJS.Timeout[] = [];
    const left = job.deadline - performance.now();
    this.#held.set(job, timers);
    const refusal = error ?? this.#refusal ?? (id && this.#cancelled.has(id) ? cancelledError() : undefined);
    if (timeout !== undefined) timers.push(setTimeout(() => this.#end(job, job.lateError), Math.max(0, left)));
    if (refusal || left <= 0) this.#finish(job, job.refuse(refusal ?? job.lateError));
    else if (this.#mayStart(job)) this.#start(job);
    else this.#keepWaiting(job, timers);
  }

  cancel(id: string): void {
    this.#cancelled.set(id, performance.now());
    for (const job of this.#held.keys()) if (job.request.id === id) this.#end(job, cancelledError());
  }

  /** Forgets a job that has been answered or handed to another worker. */
  release(job: Job): void {
    for (const timer of this.#held.get(job) ?? []) clearTimeout(timer);
    this.#held.delete(job);
    this.waiting.delete(job);
  }

  /** Refuses the waiting jobs, and all that arrive later. */
  refuseAll(): void {
    this.#refusal = new SkillcellError("unavailable", "The worker stopped before this call began.", {
      retryable: true,
    });
    for (const job of this.waiting) this.#end(job, this.#refusal);
  }

  close(): void {
    clearInterval(this.#timer);
    for (const job of this.#held.keys()) this.release(job);
  }

  /**
   * A nested call may borrow the slot of a call that waits on another worker. Otherwise two full workers could
   * deadlock.
   */
  #mayStart({ request }: Job): boolean {
    return this.room + (request.depth ? this.#fleet.outward : 0) > 0;
  }

  #keepWaiting(job: Job, timers: NodeJS.Timeout[]): void {
    const { capacity, slots } = this.#worker.host.admission;
    if (this.waiting.size >= capacity - slots)
      timers.push(setTimeout(() => this.waiting.has(job) && this.#end(job, full()), OVERFLOW_MS));
    this.waiting.add(job);
    this.onChange();
  }

  #start(job: Job): void {
    let hasSlot = true;
    const giveBack = () => {
      if (hasSlot) this.#running--;
      hasSlot = false;
      this.#advance();
    };
    const running = job.run(this.room <= 0, giveBack);
    this.#running++;
    this.#finish(job, running);
    running.then(giveBack);
  }

  #advance(): void {
    for (const job of this.waiting) {
      if (this.room + this.#fleet.outward <= 0) break;
      if (this.#mayStart(job) && this.waiting.delete(job)) this.#start(job);
    }
    this.onChange();
  }

  #end(job: Job, reason: SkillcellError): void {
    if (this.waiting.delete(job)) this.#finish(job, job.refuse(reason));
    else job.cancel(reason);
    this.onChange();
  }

  async #finish(job: Job, ending: Promise<Result>): Promise<void> {
    const ended = await ending;
    const result = ended.files ? await job.sendFiles(ended) : ended;
    await job
      .answer(result)
      .catch((error: unknown) => this.#worker.link.onError(`A call was not answered. ${messageOf(error)}`));
    this.release(job);
    this.#callbacks++;
    await job.notify(result);
    this.#callbacks--;
  }

  #tick(): void {
    for (const job of this.#held.keys()) job.sendEvent("alive");
    for (const [id, at] of this.#cancelled) if (performance.now() - at > REMEMBER_MS) this.#cancelled.delete(id);
  }
}

function full(): SkillcellError {
  return new SkillcellError("unavailable", "The workers are full, and so is this one's queue.", {
    hint: "Try again soon, or start more workers.",
    retryable: true,
  });
}
