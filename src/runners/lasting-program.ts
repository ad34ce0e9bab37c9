import type { CallChanges } from "../changes/call-changes.js";
import { Cancellation } from "../contract/cancellation.js";
import { SkillcellError } from "../contract/errors.js";
import { Confinement } from "../sandbox/jail/confinement.js";
import type { ServedCall } from "../sandbox/jail/request.js";
import { IDLE_CPU_MS, SWEEP_MS, type WarmPool } from "../sandbox/warm-pool.js";
import type { Execution } from "./runner.js";
import { inWarmProgram, type WarmProgram, type WarmWork } from "./warm-program.js";

/*
 * An MCP server or a `jsonrpc` program may hold state, such as a browser's page. So one process takes all of a caller's
 * calls, concurrent ones included, and stays however long it is idle. When it has to be replaced, a call says so:
 *
 * - If it ends during a call, that call's error says that the state is lost.
 * - If it ends while idle, the next call fails without running, because its caller still counts on that state.
 * - If its grant, its code or the files that it may see have changed, the call runs in a new copy, and its result says so.
 */

/** With more than this many, the program that was used least recently is ended. */
const MAX_PROGRAMS = 64;
const WAKE_AFTER_MS = [1100, 5500];
/** How long a program that may write the user's files has to end by itself. */
const SAVE_MS = 6000;
const STATE_LOST = "Its state was lost, such as an open page or unsaved data.";

export interface LastingWork<Kind extends WarmProgram> extends WarmWork<Kind> {
  /** Equal only for calls that may share a process. */
  key: string;
  /** Set for a program that takes one call at a time. */
  isSerial?: boolean;
}

/** Lets a program work between calls. */
export interface Background {
  /** Whether a program that writes files is left running between calls. Otherwise it is paused. */
  keepsRunning: boolean;
  /** Starts a short call, under which the program's connections and writes are checked and recorded. */
  wake(): Promise<unknown>;
}

export class LastingProgram<Kind extends WarmProgram> {
  readonly #pool: WarmPool;
  readonly #background: Background | undefined;
  /** Each call that has entered, until its writes have been handed to it. */
  readonly #open = new Set<Promise<void>>();
  #program: Kind | undefined;
  #key = "";
  /** Calls enter and leave one at a time, in this order. */
  #queue: Promise<unknown> = Promise.resolve();
  #queued = 0;
  #running = 0;
  #leaving: Promise<unknown> | undefined;
  #isPaused = false;
  #hasState = false;
  /** The changes of the latest call, under whose name the program's last writes are checked. */
  #lastChanges: CallChanges | undefined;
  #wakeUps: NodeJS.Timeout[] | undefined;
  #loss: { reason: string; failsCall: boolean } | undefined;

  constructor(pool: WarmPool, background?: Background) {
    this.#pool = pool;
    this.#background = background;
  }

  get isAlive(): boolean {
    return this.#program?.isAlive === true;
  }

  get isPaused(): boolean {
    return this.#isPaused && this.isAlive;
  }

  get isIdle(): boolean {
    return this.#open.size + this.#queued === 0;
  }

  kill(): void {
    this.#program?.kill();
  }

  /** Lets an idle program save what it has put off, and end. One that may not run again is left for the pool to kill. */
  async close(): Promise<void> {
    const program = this.#program;
    if (!program?.isAlive || !this.#hasState || !this.isIdle) return;
    const { confinement } = program;
    const cancellation = new Cancellation();
    if (!confinement.files.writesDirectly) return program.close();
    const closing = this.#lastChanges?.afterwards(async (changes) => {
      const call = { cancellation, changes: () => changes };
      if (await this.#whyReplace(program, this.#key, call)) return;
      await confinement.files.beginCall(call, []);
      confinement.jail.signal("SIGCONT", true);
      const deadline = performance.now() + SAVE_MS;
      await program.close(SAVE_MS);
      const wasKilled = performance.now() >= deadline - 1;
      await confinement.endCall(call);
      if (wasKilled)
        changes.warn(
          `The program was ended ${SAVE_MS / 1000} seconds after its input was closed. Any save that it had put off for longer was not made.`,
        );
    });
    if (closing) this.#open.add(closing);
    await closing;
  }

  async call(execution: Execution, work: LastingWork<Kind>): Promise<unknown> {
    const { program, close } = await this.#inOrder(execution.cancellation, () => this.#enter(execution, work));
    const { files, jail } = program.confinement;
    try {
      execution.beforeProgram();
      if (files.writesDirectly) await this.#resume(program, execution);
      return await work.serve(program);
    } catch (error) {
      throw program.isAlive || !(error instanceof SkillcellError) ? error : this.#explain(error, execution);
    } finally {
      this.#running--;
      const isClean = jail.isAlive && !files.writesDirectly;
      if (isClean) close();
      else await this.#leave(program, execution).finally(close);
    }
  }

  /** A call that is cancelled while it waits ends at once, and the next still waits for those before it. */
  #inOrder<Value>(cancellation: Cancellation, step: () => Promise<Value>): Promise<Value> {
    const before = this.#queued++ > 0 ? this.#queue : undefined;
    const done = before ? cancellation.race(before).then(step) : step();
    const end = () => void this.#queued--;
    const settled = done.then(end, end);
    this.#queue = before ? before.then(() => settled) : settled;
    return done;
  }

  async #enter(execution: Execution, work: LastingWork<Kind>): Promise<{ program: Kind; close(): void }> {
    const { cancellation, isRoutine } = execution;
    const key = work.key + JSON.stringify(execution.env);
    if (work.isSerial && this.#open.size > 0) await cancellation.race(Promise.all(this.#open));
    while (this.#leaving) await this.#leaving;
    const reason = this.#program && (await this.#whyReplace(this.#program, key, execution));
    if (reason) await this.#retire(reason, cancellation);
    const loss = isRoutine ? undefined : this.#loss;
    if (loss?.failsCall) {
      this.#loss = undefined;
      throw new SkillcellError("unavailable", `The program ended since the last call. ${STATE_LOST}`, {
        hint: "This call did not run. The next one starts the program again.",
        retryable: true,
        details: { stateLost: true },
      });
    }
    const program = this.#program ?? (await this.#start(execution, work, key));
    if (loss) execution.noteRestart(`The program was started again, because ${loss.reason}. ${STATE_LOST}`);
    if (!isRoutine) [this.#loss, this.#hasState] = [undefined, true];
    let resolve: () => void;
    const closed = new Promise<void>((settle) => (resolve = settle));
    this.#open.add(closed);
    this.#running++;
    return { program, close: () => this.#open.delete(closed) && resolve() };
  }

  async #whyReplace(program: Kind, key: string, execution: ServedCall): Promise<string | undefined> {
    const { files, jail } = program.confinement;
    // What the program wrote unwatched must be checked before a new survey takes it for the user's.
    if (files.writesDirectly && !this.#isPaused && this.#running === 0) {
      jail.pause();
      this.#isPaused = true;
      if (program.isAlive) await files.catchUp(execution);
    }
    if (!program.isAlive) return "it had ended";
    if (key !== this.#key) return "its code or its permissions changed";
    if (await files.hasStaleFileOpen()) return "a file that it had open no longer matched the real one";
    const isCurrent = await files.isCurrent(execution.cancellation);
    return isCurrent ? undefined : "a secret or a protected file changed in its folders";
  }

  async #retire(reason: string, cancellation: Cancellation): Promise<void> {
    await cancellation.race(Promise.all(this.#open));
    const program = this.#program as Kind;
    if (this.#hasState) this.#loss = { reason, failsCall: !program.isAlive };
    program.kill();
    await program.gone;
    [this.#program, this.#hasState] = [undefined, false];
  }

  async #start(execution: Execution, { request, make }: WarmWork<Kind>, key: string): Promise<Kind> {
    const confinement = await Confinement.open({ ...(await request()), isWarm: true }, execution);
    const program = this.#pool.adopt(make(confinement));
    [this.#program, this.#key, this.#isPaused] = [program, key, false];
    if (confinement.proxy) confinement.proxy.wake = this.#background?.wake;
    const timer = setInterval(() => this.#inspect(program), SWEEP_MS).unref();
    program.releasesItself = false;
    program.gone.then(() => Promise.all([clearInterval(timer), ...this.#open])).then(() => confinement.release());
    return program;
  }

  async #resume(program: Kind, execution: Execution): Promise<void> {
    const { files, jail } = program.confinement;
    if (!files.isTracking(execution)) await files.beginCall(execution);
    while (this.#leaving) await this.#leaving;
    if (this.#isPaused) jail.signal("SIGCONT", true);
    this.#isPaused = false;
  }

  /** A program that writes directly is paused between calls, so that any change in that time is known to be the user's. */
  #leave(program: Kind, execution: Execution): Promise<unknown> {
    const { confinement } = program;
    const { files, jail } = confinement;
    const before = this.#leaving;
    const handOver = async () => {
      await before;
      if (!program.isAlive) await program.gone;
      if (!files.writesDirectly) return;
      jail.pause();
      this.#isPaused = true;
      try {
        await confinement.endCall(execution);
      } finally {
        if (files.hasLostOpenFile) this.#endNow(program, "a file that it had open was held");
        const goesOn = this.#running > 0 || this.#background?.keepsRunning === true;
        if (goesOn && this.#running === 0) await files.isCurrent(new Cancellation());
        if (goesOn) jail.signal("SIGCONT", true);
        this.#isPaused = !goesOn;
        this.#lastChanges = execution.changes();
        if (!goesOn && !execution.isRoutine) this.#wakeLater();
      }
    };
    const done = handOver();
    const leaving = Promise.allSettled([done]).then(() => {
      if (this.#leaving === leaving) this.#leaving = undefined;
    });
    this.#leaving = leaving;
    return done;
  }

  /** Many servers answer first and save a moment later, which a paused one cannot. */
  #wakeLater(): void {
    const background = this.#background;
    if (!background) return;
    const wake = () => this.isPaused && this.isIdle && background.wake();
    this.#wakeUps ??= WAKE_AFTER_MS.map((ms) => setTimeout(wake, ms).unref());
    for (const timer of this.#wakeUps) timer.refresh();
  }

  /** Ends a program that must not run on, not even to save its files. The next call starts it again, and says why. */
  #endNow(program: Kind, reason: string): void {
    if (this.#hasState) this.#loss = { reason, failsCall: false };
    this.#hasState = false;
    program.kill();
  }

  /** Adds the loss of state to the error of a call during which the program ended. Nobody reads that of a cancelled call. */
  #explain(error: SkillcellError, { isRoutine }: Execution): SkillcellError {
    if (isRoutine) return error;
    this.#hasState = false;
    if (error.code === "cancelled") this.#loss = { reason: "a call of it was cancelled", failsCall: false };
    const hint = `${error.hint} The program has ended. ${STATE_LOST}`.trim();
    return new SkillcellError(error.code, error.message, {
      ...error,
      hint,
      details: { ...error.details, stateLost: true },
    });
  }

  #inspect(program: Kind): void {
    if (!this.isIdle || this.#isPaused) return;
    const { request, files } = program.confinement;
    program.inspect(Number.isFinite(request.limits.cpu) ? IDLE_CPU_MS : Number.POSITIVE_INFINITY);
    if (files.writesDirectly && files.hasChanged()) this.#background?.wake();
  }
}

/**
 * Runs a call in the caller's program for `place`, which names a skill's command. A dry run gets a program of its own, and so
 * does each call under gVisor.
 */
export async function inLastingProgram<Kind extends WarmProgram>(
  pool: WarmPool,
  place: string,
  execution: Execution,
  work: LastingWork<Kind>,
): Promise<unknown> {
  if (execution.discardsWrites || (await execution.jail()).backend.name === "gvisor")
    return inWarmProgram(pool, execution, work);
  const all = pool.lasting as Map<string, LastingProgram<Kind>>;
  const name = place + execution.callerKey;
  const lasting = all.get(name) ?? new LastingProgram<Kind>(pool);
  all.delete(name);
  all.set(name, lasting);
  const alive = all.size > MAX_PROGRAMS ? [...all.values()].filter((each) => each.isAlive) : [];
  if (alive.length > MAX_PROGRAMS) alive.find((each) => each.isIdle && each !== lasting)?.kill();
  return lasting.call(execution, work);
}
