import { Confinement, type ProgramRequest } from "../../capabilities/jail/confinement.js";
import { reportDiscarded } from "../../capabilities/jail/run-to-end.js";
import { Supervision } from "../../capabilities/jail/supervision.js";
import { SkillcellError } from "../../contract/errors.js";
import { isRecord } from "../../contract/json.js";
import { DEFAULT_PROCESSES } from "../../contract/limits.js";
import type { Warm, WarmPool } from "../../sandbox/warm-pool.js";
import type { Execution } from "../runner.js";
import { programFailure, structuredError } from "./failure.js";
import { parseOutput } from "./one-shot.js";
import { StderrLog } from "./stderr-log.js";

/** One call to a warm program. */
export interface Turn {
  execution: Execution;
  supervision: Supervision;
  log: StderrLog;
  resolve(output: unknown): void;
  reject(error: unknown): void;
}

/** A program that stays in its jail from call to call, and speaks in lines of JSON. */
export abstract class WarmProgram implements Warm {
  readonly confinement: Confinement;
  readonly gone: Promise<void>;
  #turn: Turn | undefined;
  #line = "";
  #idleCpuMs = 0;

  constructor(confinement: Confinement) {
    const { jail } = confinement;
    this.confinement = confinement;
    jail.stdout.setEncoding("utf8").on("data", (text: string) => this.#read(text));
    jail.onStderr = (text) => this.#turn && this.charge(this.#turn, text) && this.#turn.log.write(text);
    this.gone = jail.gone.then((status) => this.#onGone(status));
  }

  protected abstract begin(turn: Turn): void;
  /** Throws to fail the call, which also ends the program. */
  protected abstract receive(line: string, turn: Turn): void;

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
        this.#turn = undefined;
        supervision.end();
        log.end();
        then(value);
      };
      this.#turn = { execution, supervision, log, resolve: settle(resolve), reject: settle(reject) };
      this.begin(this.#turn);
    });
  }

  protected send(message: object): void {
    this.confinement.jail.stdin.write(`${JSON.stringify(message)}\n`);
  }

  protected charge({ supervision, execution }: Turn, text: string): boolean {
    supervision.enforce(supervision.budget.chargeOutput(Buffer.byteLength(text)));
    return !execution.cancellation.reason;
  }

  #read(text: string): void {
    let start = 0;
    for (let turn = this.#turn; start < text.length; turn = this.#turn) {
      // It has nothing to say between calls.
      if (!turn && text.slice(start).trim() !== "") this.kill();
      const end = text.indexOf("\n", start);
      const piece = text.slice(start, end < 0 ? undefined : end + 1);
      if (!turn || !this.charge(turn, piece)) return;
      this.#line += piece;
      start += piece.length;
      if (end < 0) return;
      const line = this.#line;
      this.#line = "";
      try {
        if (line.trim() !== "") this.receive(line, turn);
      } catch (error) {
        turn.supervision.enforce(
          error instanceof SkillcellError
            ? error
            : new SkillcellError("invalid_output", "The program sent a malformed line."),
        );
      }
    }
  }

  async #onGone(status: number): Promise<void> {
    const turn = this.#turn;
    turn?.reject(
      turn.execution.cancellation.reason ??
        programFailure(
          { status, stdout: "", stderr: turn.log.end(), refusal: turn.supervision.refusal },
          turn.execution.limits,
        ),
    );
    if (!this.confinement.request.isDryRun) this.confinement.release();
  }
}

/** Runs a call in its key's warm program, or starts one. A dry run's writes must not be seen again, so its program is not kept. */
export async function inWarmProgram(
  pool: WarmPool,
  execution: Execution,
  request: () => Promise<ProgramRequest>,
  make: (confinement: Confinement) => WarmProgram,
): Promise<unknown> {
  const { sandboxKey, env, cancellation, run } = execution;
  const key = sandboxKey + JSON.stringify(env);
  const kept = pool.take<WarmProgram>(key);
  const isCurrent = kept?.confinement.isCurrent();
  if (!isCurrent) kept?.kill();
  const program = kept && isCurrent ? kept : pool.adopt(make(await Confinement.open(await request(), cancellation)));
  try {
    return await program.call(execution);
  } finally {
    if (run.dryRun) await discard(program, execution);
    else pool.putBack(key, program);
  }
}

async function discard(program: WarmProgram, execution: Execution): Promise<void> {
  program.kill();
  await program.gone;
  await reportDiscarded(program.confinement, execution).finally(() => program.confinement.release());
}

class JsonRpcProgram extends WarmProgram {
  readonly #method: string;
  #id = 0;

  constructor(confinement: Confinement, method: string) {
    super(confinement);
    this.#method = method;
  }

  protected override begin({ execution }: Turn): void {
    this.send({ jsonrpc: "2.0", id: ++this.#id, method: this.#method, params: execution.input });
  }

  protected override receive(line: string, turn: Turn): void {
    const message = parseOutput(line);
    if (isRecord(message) && message.id === undefined && typeof message.method === "string") turn.log.write(line);
    else if (isRecord(message) && message.error && (message.id === this.#id || message.id === null)) {
      turn.reject(
        structuredError(message) ??
          new SkillcellError("skill_failed", "The program answered with an error that has no message."),
      );
    } else if (isRecord(message) && message.id === this.#id && "result" in message) turn.resolve(message.result);
    else {
      throw new SkillcellError(
        "invalid_output",
        "The program printed a line that is not the JSON-RPC response to this request.",
        {
          hint: 'Answer each line with `{"jsonrpc": "2.0", "id": <its id>, "result": …}`, and send logs to standard error.',
        },
      );
    }
  }
}

export function callWarm(
  pool: WarmPool,
  method: string,
  execution: Execution,
  request: () => Promise<ProgramRequest>,
): Promise<unknown> {
  return inWarmProgram(pool, execution, request, (confinement) => new JsonRpcProgram(confinement, method));
}
