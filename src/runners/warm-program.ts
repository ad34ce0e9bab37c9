import { SkillcellError } from "../contract/errors.js";
import { DEFAULT_PROCESSES } from "../contract/limits.js";
import { Confinement } from "../sandbox/jail/confinement.js";
import type { ProgramRequest } from "../sandbox/jail/request.js";
import { decoding, reportDiscardedWrites } from "../sandbox/jail/run-to-end.js";
import { Supervision } from "../sandbox/jail/supervision.js";
import type { Warm, WarmPool } from "../sandbox/warm-pool.js";
import { programFailure } from "./program-failure.js";
import type { Execution } from "./runner.js";
import { StderrLog } from "./stderr-log.js";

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
  protected warmCall: WarmCall | undefined;
  #idleCpuMs = 0;

  constructor(confinement: Confinement) {
    const { jail } = confinement;
    this.confinement = confinement;
    jail.stdout.on("data", (chunk: Buffer) => this.#take(chunk));
    const hear = decoding((text) => this.warmCall?.log.write(text));
    jail.onStderr = (bytes) => this.warmCall && this.charge(this.warmCall, bytes.length) && hear(bytes);
    this.gone = jail.gone.then((status) => this.#onGone(status));
  }

  protected abstract begin(warmCall: WarmCall): void;
  /** Handles a chunk of standard output. Throwing fails the call and ends the program. */
  protected abstract read(chunk: Buffer): void;

  get isAlive(): boolean {
    return this.confinement.jail.isAlive;
  }

  kill(): void {
    this.confinement.jail.kill();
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

  call(execution: Execution): Promise<unknown> {
    const supervision = new Supervision(
      this.confinement,
      execution,
      execution.usage,
      this.confinement.jail.meter?.latestCpuMs,
    );
    const log = new StderrLog(execution.log);
    this.#idleCpuMs = 0;
    return new Promise((resolve, reject) => {
      const settle = (then: (value: unknown) => void) => (value: unknown) => {
        this.warmCall = undefined;
        supervision.end();
        log.end();
        then(value);
      };
      this.warmCall = { execution, supervision, log, resolve: settle(resolve), reject: settle(reject) };
      this.begin(this.warmCall);
    });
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

  async #onGone(status: number): Promise<void> {
    const warmCall = this.warmCall;
    warmCall?.reject(
      warmCall.execution.cancellation.reason ??
        programFailure(
          { status, stdout: "", stderr: warmCall.log.end(), refusal: warmCall.supervision.refusal },
          warmCall.execution.limits,
        ),
    );
    if (!this.confinement.request.discardsWrites) this.confinement.release();
  }
}

/**
 * Runs a call in the warm program for its key, or starts one. A program is not reused if its writes are discarded,
 * because it would see them again, or under gVisor, which promises a new sandbox for each call.
 */
export async function inWarmProgram(
  pool: WarmPool,
  execution: Execution,
  request: () => Promise<ProgramRequest>,
  make: (confinement: Confinement) => WarmProgram,
): Promise<unknown> {
  const { sandboxKey, env, cancellation, discardsWrites } = execution;
  const key = sandboxKey + JSON.stringify(env);
  const idle = pool.take<WarmProgram>(key);
  const isCurrent = await idle?.confinement.files.isCurrent(cancellation).catch(() => false);
  if (!isCurrent || !idle?.isAlive) idle?.kill();
  const program = idle?.isAlive
    ? idle
    : pool.adopt(make(await Confinement.open({ ...(await request()), isWarm: true }, execution)));
  const { confinement } = program;
  const { jail } = confinement;
  const { writesDirectly } = confinement.files;
  const staysWarm = !discardsWrites && confinement.request.jail.backend.name !== "gvisor";
  try {
    execution.beforeProgram();
    if (program === idle && writesDirectly) {
      await confinement.files.beginCall(execution);
      jail.signal("SIGCONT", true);
    }
    return await program.call(execution);
  } finally {
    // Writes are not checked between calls, so a program that writes directly is paused.
    if (staysWarm && writesDirectly) jail.pause();
    if (!staysWarm) program.kill();
    if (!program.isAlive) await program.gone;
    try {
      if (writesDirectly || discardsWrites) await confinement.endCall(execution);
      if (discardsWrites) await reportDiscardedWrites(confinement, execution);
    } finally {
      if (staysWarm) pool.putBack(key, program);
      else confinement.release();
    }
  }
}
