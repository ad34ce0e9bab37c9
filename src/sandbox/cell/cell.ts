import { messageOf, SkillcellError, systemCode, toFailure } from "../../contract/errors.js";
import { FrameReader } from "../../contract/frames.js";
import type { GuestMessage, HostMessage } from "../../contract/messages.js";
import { Budget } from "../budget.js";
import type { Meter, Sample } from "../meter.js";
import { everyTick, stayAwakeFor } from "../ticker.js";
import { brokenProtocol, CellCall, type CellJob, type CellOutcome, ENVELOPE_BYTES } from "./cell-call.js";
import { type CellProcess, type CellSettings, startCellProcess } from "./cell-process.js";
import { FrameWriter } from "./frame-writer.js";
import { HeartbeatMeter } from "./heartbeat-meter.js";
import type { OuterJail } from "./outer-jail.js";
import { ProcMeter } from "./proc-meter.js";

/*
 * `CellPool` picks a warm or new `Cell` for a job. `cell-process.ts` starts the Deno process, inside bubblewrap where
 * that works (`outer-jail.ts`). `Cell` exchanges frames with the process and samples its CPU and memory against a
 * `Budget`. `CellCall` validates the messages of one call, and passes its requests on as effects. The code inside the
 * process is in `src/guest/`.
 */

const START_MS = 30_000;
/** How long a skill may run after its abort signal, before the cell is killed. */
const GRACE_MS = 50;
const OUT_OF_MEMORY =
  /out of memory|memory allocation of \d+ bytes failed|Cannot allocate memory|invalid (?:size|table size)/i;

/** The port for a debugger, and a callback for the inspector's messages. */
interface Inspection {
  port: number;
  say(text: string): void;
}

interface Running {
  call: CellCall;
  settle(outcome: CellOutcome | SkillcellError): void;
}

/** A Deno process with no permissions. It runs one skill, one call at a time. */
export class Cell {
  readonly memory: number;
  readonly timeZone: string;
  /** Settles once the process is gone. */
  readonly gone: Promise<void>;
  readonly #process: CellProcess;
  readonly #writer: FrameWriter;
  readonly #heartbeats: HeartbeatMeter | undefined;
  readonly #inspection: Inspection | undefined;
  readonly #ready: Promise<void>;
  #onReady: (() => void) | undefined;
  #meter: Meter | undefined;
  #idleMemory = 0;
  #last: Sample = { cpuMs: 0, memory: 0 };
  #running: Running | undefined;
  #calls = 0;
  #isAlive = true;
  #diagnostics = "";

  constructor(settings: CellSettings, outerJail: OuterJail, inspection?: Inspection) {
    this.#inspection = inspection;
    this.memory = settings.memory;
    this.timeZone = settings.timeZone;
    this.#process = startCellProcess(settings, outerJail, inspection?.port);
    const { stdin, stdout, stderr, exited, pid, hasWatchdog } = this.#process;
    this.#writer = new FrameWriter(stdin);
    this.#heartbeats = hasWatchdog ? new HeartbeatMeter() : undefined;
    const reader = new FrameReader({
      admit: (jsonBytes, partBytes) => this.#admit(jsonBytes, partBytes),
      receive: (message, bytes) => this.#receive(message as GuestMessage, bytes),
    });
    stdout.on("data", (chunk: Buffer) => this.#guard(() => reader.push(chunk))).on("close", () => this.kill());
    stderr.setEncoding("utf8").on("data", (text: string) => this.#guard(() => this.#onStderr(text)));
    const silence = new Promise((resolve) => stderr.on("close", resolve));
    this.gone = Promise.all([exited, silence]).then(([how]) => this.#onGone(how));
    const greeting = new Promise<void>((resolve) => {
      this.#onReady = resolve;
    });
    const metered = Promise.all([pid, greeting]).then(([id]) => this.#guard(() => this.#startMeter(id)));
    this.#ready = Promise.race([metered, this.gone]);
  }

  get isAlive(): boolean {
    return this.#isAlive;
  }

  /** Whether the process ever said that it was ready. None of a skill's code runs before that. */
  get hasGreeted(): boolean {
    return this.#onReady === undefined;
  }

  run(job: CellJob): Promise<CellOutcome> {
    return this.#meter ? this.#start(job) : this.#untilReady(job).then(() => this.#start(job));
  }

  /**
   * Kills an idle cell that still uses CPU or has grown too large. `allowanceMs` is the CPU time allowed for garbage
   * collection.
   */
  inspect(allowanceMs: number): void {
    this.#guard(() => {
      const sample = this.#meter?.sample(false);
      if (!sample) return;
      if (sample.cpuMs - this.#last.cpuMs > allowanceMs || sample.memory - this.#idleMemory > this.memory) this.kill();
      this.#last = sample;
    });
  }

  kill(): void {
    this.#isAlive = false;
    this.#process.kill();
  }

  async #untilReady({ cancellation }: CellJob): Promise<void> {
    // A cell's pipes do not keep the host running, so this timer does, however long a debugger takes to come.
    const timer = setInterval(() => this.#inspection ?? this.kill(), START_MS);
    const unwatch = cancellation.watch(() => this.kill());
    await this.#ready;
    if (!this.#isAlive) await this.gone;
    clearInterval(timer);
    unwatch();
    cancellation.throwIfCancelled();
    if (this.#isAlive) return;
    throw new SkillcellError("sandbox_unavailable", `Cannot start a cell: ${this.#diagnostics.trim()}`, {
      hint: "`skillcell doctor` shows which sandboxes work here.",
    });
  }

  #startMeter(pid: number): void {
    this.#meter = this.#heartbeats ?? new ProcMeter(pid);
    this.#last = this.#meter.sample(true);
    this.#idleMemory = this.#last.memory;
  }

  #start(job: CellJob): Promise<CellOutcome> {
    return new Promise((resolve, reject) => {
      job.cancellation.throwIfCancelled();
      const budget = new Budget(job.limits, job.usage, { cpuMs: this.#last.cpuMs, memory: this.#idleMemory });
      const call = new CellCall(++this.#calls, job, budget, (message) => this.#send(message), this.#writer.drained);
      const once = call.id === 1 ? { code: job.code, setup: job.setup?.() } : undefined;
      this.#send({ type: "call", call: call.id, ...once, ...job.message });
      if (job.tape) job.tape.wasWarm = call.id > 1;
      if (job.whileWaiting) this.#writer.afterWrite(job.whileWaiting);
      let checks = 0;
      const check = () => this.#check(call, checks++ === 0);
      const stopTicks = everyTick(check);
      if (call.id > 1) stayAwakeFor(check);
      const unwatch = job.cancellation.watch((reason) => this.#stop(reason));
      const settle = (outcome: CellOutcome | SkillcellError) => {
        stopTicks();
        unwatch();
        call.end();
        this.#running = undefined;
        if (outcome instanceof SkillcellError) reject(outcome);
        else resolve(outcome);
      };
      this.#running = { call, settle };
    });
  }

  #send(message: HostMessage): void {
    const call = this.#running?.call;
    if (call && this.#writer.backlog > this.memory) call.job.cancellation.cancel(call.budget.exceeded("memory"));
    else this.#writer.write(message);
  }

  #check(call: CellCall, isFirst: boolean): void {
    if (!this.#isAlive) return;
    try {
      this.#last = this.#meter?.sample(isFirst) ?? this.#last;
      const error = call.budget.charge(this.#last);
      if (error) call.job.cancellation.cancel(error);
    } catch (error) {
      this.#diagnostics += `It could not be metered: ${messageOf(error)}.`;
      this.kill();
    }
  }

  #stop(reason: SkillcellError): void {
    this.#isAlive = false;
    if (reason.code === "cancelled" || reason.code === "timeout") {
      this.#send({ type: "abort", error: toFailure(reason) });
      setTimeout(() => this.kill(), GRACE_MS).unref();
    } else this.kill();
  }

  /** Runs `work` so that an error from a cell's output ends the cell and its call, and never the host. */
  #guard(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.#diagnostics += error instanceof SkillcellError ? "" : messageOf(error);
      // A process that was killed from outside cannot be metered, and its call fails as any other whose cell is gone.
      if (systemCode(error) !== "ESRCH")
        this.#running?.call.job.cancellation.cancel(
          error instanceof SkillcellError ? error : brokenProtocol(messageOf(error)),
        );
      this.kill();
      this.#process.stdout.destroy();
    }
  }

  #admit(jsonBytes: number, partBytes: number): void {
    if (this.#running) this.#running.call.admit(jsonBytes, partBytes);
    else if (!this.#onReady || jsonBytes + partBytes > ENVELOPE_BYTES) throw brokenProtocol("no call is running.");
  }

  #receive(message: GuestMessage, bytes: number): void {
    if (this.#onReady) {
      this.#onReady();
      this.#onReady = undefined;
    } else if (!this.#running || message.type === "ready" || message.call !== this.#running.call.id) {
      throw brokenProtocol("its call has ended.");
    } else if (message.type === "end") this.#finish(this.#running, message, bytes);
    else this.#running.call.receive(message, bytes);
  }

  #finish({ call, settle }: Running, end: GuestMessage & { type: "end" }, bytes: number): void {
    if (call.job.cancellation.reason) {
      this.kill();
      return;
    }
    if (end.fault === undefined) call.chargeOutput(bytes - ENVELOPE_BYTES);
    this.#last = this.#meter?.quickSample() ?? this.#last;
    const error = call.budget.charge(this.#last);
    if (error) throw error;
    settle({ output: end.output, fault: end.fault, refusals: call.refusals });
    // What one call left behind must not fail the next.
    if (end.spent || this.#last.memory - this.#idleMemory > this.memory / 2) this.kill();
    else if (end.reading) this.#send({ type: "idle" });
  }

  #onStderr(text: string): void {
    const words = this.#heartbeats?.consume(text) ?? text;
    if (words !== "") this.#inspection?.say(words);
    if (this.#diagnostics.length < 2000) this.#diagnostics += words.slice(0, 2000);
    if (this.#running) this.#running.call.chargeOutput(words.length);
    else if (words !== "" && this.#calls > 0) this.kill();
  }

  #onGone(how: string): void {
    this.kill();
    this.#meter?.close();
    this.#meter = undefined;
    this.#process.stdin.destroy();
    this.#diagnostics ||= how;
    if (!this.#running) return;
    const { call, settle } = this.#running;
    const crash = new SkillcellError("skill_failed", `The skill's process ended before it gave a result (${how}).`, {
      hint: "Return a value or throw an error, and do not exit.",
      details: { stderr: this.#diagnostics },
    });
    settle(
      call.job.cancellation.reason ?? (OUT_OF_MEMORY.test(this.#diagnostics) ? call.budget.exceeded("memory") : crash),
    );
  }
}
