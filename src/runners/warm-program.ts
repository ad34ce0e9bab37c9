import { SkillcellError } from "../contract/errors.js";
import { DEFAULT_PROCESSES } from "../contract/limits.js";
import { reportBlocked } from "../sandbox/jail/blocked.js";
import { Confinement } from "../sandbox/jail/confinement.js";
import type { ProgramRequest } from "../sandbox/jail/request.js";
import { decoding, reportDiscardedWrites } from "../sandbox/jail/run-to-end.js";
import { Supervision } from "../sandbox/jail/supervision.js";
import type { Warm, WarmPool } from "../sandbox/warm-pool.js";
import { programFailure } from "./program-failure.js";
import type { Execution } from "./runner.js";
import { StderrLog } from "./stderr-log.js";

/** How long a program has to end by itself once its input is closed. MCP clients wait about two seconds for Skillcell. */
const EXIT_MS = 1500;

/** One call to a warm program. */
export interface WarmCall {
  execution: Execution;
  supervision: Supervision;
  log: StderrLog;
  resolve(output: unknown): void;
  reject(error: unknown): void;
}

/** A program that stays in its jail from call to call. */
export abstract class WarmProgram implements Warm {
  readonly confinement: Confinement;
  readonly gone: Promise<void>;
  /** Cleared while a call has yet to collect what the program wrote, which releasing the jail would delete. */
  releasesItself = true;
  /** The calls that are running, oldest first. */
  protected readonly calls: WarmCall[] = [];
  /** Set once the program has been asked to end, so that its exit fails no call. */
  #isClosing = false;
  #idleCpuMs = 0;
  #status: number | undefined;

  constructor(confinement: Confinement) {
    const { jail } = confinement;
    this.confinement = confinement;
    jail.stdout.on("data", (chunk: Buffer) => this.#take(chunk));
    const hear = decoding((text) => this.onStderr(text));
    jail.onStderr = (bytes) => (!this.warmCall || this.charge(this.warmCall, bytes.length)) && hear(bytes);
    this.gone = jail.gone.then((status) => this.#onGone(status));
  }

  /** Handles a chunk of standard output. Throwing fails the call and ends the program. */
  protected abstract read(chunk: Buffer): void;

  /** The newest call, which is charged for what the program prints. */
  protected get warmCall(): WarmCall | undefined {
    return this.calls.at(-1);
  }

  get isAlive(): boolean {
    return this.confinement.jail.isAlive;
  }

  kill(): void {
    this.confinement.jail.kill();
  }

  /** Lets the program save its work and end. It is killed after `waitMs`. */
  async close(waitMs = EXIT_MS): Promise<void> {
    const { jail } = this.confinement;
    const timer = setTimeout(() => this.kill(), waitMs);
    this.#isClosing = true;
    jail.stdin.end();
    await jail.gone;
    clearTimeout(timer);
  }

  inspect(allowanceMs: number): void {
    const { memory, processes = DEFAULT_PROCESSES } = this.confinement.request.limits;
    const before = Math.max(this.#idleCpuMs, this.confinement.jail.meter?.latestCpuMs ?? 0);
    const sample = this.confinement.jail.meter?.sample();
    if (!sample) return;
    if (
      (this.#idleCpuMs > 0 && sample.cpuMs - before > allowanceMs) ||
      sample.memory > memory ||
      sample.processes > processes
    )
      this.kill();
    this.#idleCpuMs = Math.max(1, sample.cpuMs);
  }

  /** Holds the program to a call's limits, from `begin` until the call is resolved or rejected. */
  protected supervise(execution: Execution, begin: (warmCall: WarmCall) => void): Promise<unknown> {
    if (execution.cancellation.reason) return Promise.reject(execution.cancellation.reason);
    const { confinement } = this;
    const log = new StderrLog(execution.log);
    this.#idleCpuMs = 0;
    return new Promise((resolve, reject) => {
      const settle = (then: (value: unknown) => void) => (value: unknown) => {
        if (!this.calls.includes(warmCall)) return;
        this.calls.splice(this.calls.indexOf(warmCall), 1);
        supervision.end();
        log.end();
        then(value);
      };
      const spent = confinement.jail.meter?.latestCpuMs;
      const supervision = new Supervision(confinement, execution, execution.usage, spent, (reason) =>
        this.stop(warmCall, reason),
      );
      const warmCall: WarmCall = { execution, supervision, log, resolve: settle(resolve), reject: settle(reject) };
      this.calls.push(warmCall);
      if (this.#status === undefined) begin(warmCall);
      else this.#fail(warmCall, this.#status);
    });
  }

  protected onStderr(text: string): void {
    this.warmCall?.log.write(text);
  }

  /** Ends the work of a call that was cancelled or has passed a limit. */
  protected stop(_warmCall: WarmCall, _reason: SkillcellError): void {
    this.kill();
  }

  protected charge({ supervision, execution }: WarmCall, bytes: number): boolean {
    supervision.enforce(supervision.budget.chargeOutput(bytes));
    return !execution.cancellation.reason;
  }

  #take(chunk: Buffer): void {
    try {
      this.read(chunk);
    } catch (error) {
      const malformed = new SkillcellError("invalid_output", "The program sent a malformed message.");
      this.warmCall?.supervision.enforce(error instanceof SkillcellError ? error : malformed);
      this.kill();
      this.confinement.jail.stdout.destroy();
    }
  }

  /** What the program printed on standard error during a call. */
  protected stderrOf({ log }: WarmCall): string {
    return log.end();
  }

  #fail(warmCall: WarmCall, status: number): void {
    const { execution, supervision } = warmCall;
    const exit = { status, stdout: "", stderr: this.stderrOf(warmCall), refusal: supervision.refusal };
    if (!execution.cancellation.reason) reportBlocked(this.confinement, execution, exit.stderr);
    warmCall.reject(execution.cancellation.reason ?? programFailure(exit, execution.limits));
  }

  #onGone(status: number): void {
    this.#status = status;
    for (const warmCall of [...this.calls]) {
      if (this.#isClosing) warmCall.resolve(null);
      else this.#fail(warmCall, status);
    }
    if (this.releasesItself) this.confinement.release();
  }
}

/** How to start a warm program, and have it serve one call. */
export interface WarmWork<Kind extends WarmProgram> {
  request(): Promise<ProgramRequest>;
  make(confinement: Confinement): Kind;
  serve(program: Kind): Promise<unknown>;
}

/**
 * Runs a call in the warm program for its key, or starts one. A program is not reused if its writes are discarded,
 * because it would see them again, or under gVisor, which promises a new sandbox for each call.
 */
export async function inWarmProgram<Kind extends WarmProgram>(
  pool: WarmPool,
  execution: Execution,
  { request, make, serve }: WarmWork<Kind>,
): Promise<unknown> {
  const { sandboxKey, env, cancellation, discardsWrites } = execution;
  const key = sandboxKey + JSON.stringify(env);
  const idle = pool.take<Kind>(key);
  const isCurrent = await idle?.confinement.files.isCurrent(cancellation).catch(() => false);
  if (!isCurrent || (await idle?.confinement.files.hasStaleFileOpen()) || !idle?.isAlive) idle?.kill();
  const program = idle?.isAlive
    ? idle
    : pool.adopt(make(await Confinement.open({ ...(await request()), isWarm: true }, execution)));
  const { confinement } = program;
  const { jail } = confinement;
  const { writesDirectly } = confinement.files;
  program.releasesItself = false;
  const staysWarm = !discardsWrites && confinement.request.jail.backend.name !== "gvisor";
  try {
    execution.beforeProgram();
    if (program === idle && writesDirectly) {
      await confinement.files.beginCall(execution);
      jail.signal("SIGCONT", true);
    }
    return await serve(program);
  } finally {
    // Writes are not checked between calls, so a program that writes directly is paused.
    if (staysWarm && writesDirectly) jail.pause();
    if (!staysWarm) program.kill();
    if (!program.isAlive) await program.gone;
    try {
      if (writesDirectly || discardsWrites) await confinement.endCall(execution);
      if (discardsWrites) await reportDiscardedWrites(confinement, execution);
    } finally {
      if (confinement.files.hasLostOpenFile) program.kill();
      program.releasesItself = true;
      if (program.isAlive) pool.putBack(key, program);
      else program.gone.then(() => confinement.release());
    }
  }
}
