import { Cancellation } from "../contract/cancellation.js";
import { type Failure, fromFailure, SkillcellError, toFailure } from "../contract/errors.js";
import { DEFAULT_RETENTION } from "../history/prune.js";
import { seal, unseal } from "../history/sealed.js";
import type { Call } from "../runtime/call.js";
import type { Host } from "../runtime/host.js";
import type { Verified } from "../resolution/resolver.js";
import { type RunRow, type RunState, WorkflowTable } from "../storage/workflow-table.js";
import type { RunStart } from "./begin.js";

/** How often a run shows other processes its steps. */
const LOOK_MS = 200;
export const START_SCOPE = "";

/** A checkpointed run, while this process has it. */
export class DurableRun {
  readonly id: string;
  readonly epoch: number;
  readonly start: RunStart;
  readonly table: WorkflowTable;
  /** Stops every workflow of the run where it is. Nothing is undone, and it can be resumed. */
  readonly halting = new Cancellation();
  /** Until its steps begin, the state that it was found in. */
  stateOnFailure: RunState;
  hasNews = false;
  readonly #host: Host;
  readonly #row: RunRow;
  readonly #scopes: Set<string>;
  readonly #pins: Set<string | null>;
  #detach: (() => void) | undefined;

  constructor(host: Host, row: RunRow, start: RunStart, scopes: string[] = []) {
    this.id = row.id;
    this.epoch = row.epoch;
    this.start = start;
    this.table = new WorkflowTable(host.database);
    this.stateOnFailure = row.state === "running" ? "interrupted" : row.state;
    this.#host = host;
    this.#row = row;
    this.#scopes = new Set(scopes);
    this.#pins = new Set(start.pins);
  }

  /** What names it to a command. */
  get words(): string {
    return `${this.id} ${this.start.engine ?? ""}`.trim();
  }

  checkPinned({ identity, skill }: Verified): void {
    if (this.#pins.has(identity)) return;
    throw new SkillcellError("integrity", `\`${skill.contract.name}\` has changed since this run began.`, {
      hint: "A run keeps to the code that it began with. Put the skill back as it was, or start a new run.",
      details: { isUnpinned: true },
    });
  }

  /** The outermost call is about to run its steps. */
  attach(call: Call): void {
    call.recording.writeAhead();
    this.stateOnFailure = "interrupted";
    const look = () => {
      if (this.hasNews) call.recording.refresh();
      this.hasNews = false;
    };
    const timer = setInterval(() => this.#orHalt(look), LOOK_MS).unref();
    const unwatch = this.#host.closing.watch((reason) => this.halting.cancel(reason));
    this.#detach = () => {
      clearInterval(timer);
      unwatch();
    };
  }

  /** Whether a person has ended it for good. */
  get isCancelled(): boolean {
    let isAsked = false;
    this.#orHalt(() => {
      isAsked = this.table.find(this.id)?.isCancelled === 1;
    });
    return isAsked;
  }

  hasScope(scope: string): boolean {
    return this.#scopes.has(scope);
  }

  read(scope: string) {
    const rows = this.hasScope(scope) ? this.table.checkpoints(this.id, scope) : [];
    try {
      return rows.map((row) => ({ ...row, value: unseal<unknown>(row.value, this.#host.history.redactor) }));
    } catch (error) {
      this.halting.cancel(fromFailure(toFailure(error)));
      throw error;
    }
  }

  writeStart(): void {
    this.table.checkpoint(this.id, START_SCOPE, "", "start", seal(this.start, this.#host.history.redactor));
  }

  /** A run that cannot be checkpointed halts. */
  write(scope: string, unit: string, name: string, value: unknown): void {
    this.#orHalt(() => this.table.checkpoint(this.id, scope, unit, name, seal(value, this.#host.history.redactor)));
    this.#scopes.add(scope);
  }

  transaction(work: () => void): void {
    this.#orHalt(() => {
      this.#host.database.transaction(() => {
        work();
        this.halting.throwIfCancelled();
      });
    });
    this.halting.throwIfCancelled();
  }

  /** Lets go of the run, in one transaction with its record. It adds to a failure's hint what can be done next. */
  release(failure: Failure | undefined): void {
    const { history } = this.#host;
    const state = this.stateOnFailure;
    this.#detach?.();
    if (!failure || (state === "failed" && this.isCancelled)) {
      history.addBeside(() => this.table.remove(this.id));
      if (failure) history.flush();
      return;
    }
    history.addBeside(() => {
      this.table.update({ ...this.#row, state });
      this.table.removeStale(Date.now() - (history.retention?.keep ?? DEFAULT_RETENTION.keep));
    });
    history.flush();
    // A resumed run keeps its definition, so an expression that failed would fail again.
    const isNoHelp = failure.details.runId === this.id || failure.details.type === "expression";
    const resume = `\`skillcell runs resume ${this.words}\` continues the run`;
    const show = `\`skillcell runs show ${this.id}\` leads to the step's own record`;
    const isLasting = failure.code === "skill_failed" && !failure.retryable;
    const next = isNoHelp ? "" : isLasting ? `${show}. Once the cause is gone, ${resume}.` : `${resume}.`;
    Object.assign(failure, {
      hint: `${failure.hint} ${next}`.trim(),
      details: { ...failure.details, resumable: state },
    });
  }

  #orHalt(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.halting.cancel(fromFailure(toFailure(error)));
    }
  }
}
