import { Cancellation } from "../contract/cancellation.js";
import type { Skill } from "../contract/contract.js";
import { type Failure, fromFailure, SkillcellError, toFailure } from "../contract/errors.js";
import type { RunDetails, Transport } from "../contract/record.js";
import type { History } from "../history/history.js";
import { DEFAULT_RETENTION } from "../history/prune.js";
import { seal, unseal } from "../history/sealed.js";
import type { VerifiedSkill } from "../resolution/verify.js";
import type { Database } from "../storage/database.js";
import { type RunRow, type RunState, WorkflowTable } from "../storage/workflow-table.js";

/** How often a run shows other processes its steps. */
const REFRESH_MS = 200;
export const START_SCOPE = "";

/** The options that a run keeps when it is resumed. */
export interface StoredOptions {
  yes?: boolean;
  allow?: readonly string[];
  deny?: readonly string[];
  unsandboxed?: boolean;
  record?: boolean;
  model?: string;
  caller?: string;
  door?: Transport;
  typedPaths?: string[];
  uploads?: string;
  traceparent?: string;
  idempotencyKey?: string;
}

/** All that a run began with, and is resumed with. */
export interface RunStart {
  startedAt: number;
  reference: string;
  skill: Skill;
  digest: string;
  identity: string;
  origin: string | undefined;
  input: unknown;
  /** The identity of every skill that the workflow can reach. */
  pins: (string | null)[];
  config: string;
  /** Where the run's relative paths start. By default, the workspace. */
  cwd?: string;
  /** The flag of the remote engine that has its steps. */
  engine?: string;
  options: StoredOptions;
}

export interface RunServices {
  readonly database: Database;
  readonly history: History;
  /** Fires when the host closes. */
  readonly closing: Cancellation;
}

/** The record of a workflow's call, while it runs. */
export interface RunRecording {
  readonly startedAt: number;
  notes: RunDetails["notes"];
  cost: number;
  writeAhead(): void;
  refresh(): void;
  leaveToOtherProcess(): void;
}

/** A checkpointed run, while this process has it. */
export class DurableRun {
  readonly id: string;
  readonly epoch: number;
  readonly start: RunStart;
  readonly table: WorkflowTable;
  /** Stops every workflow of the run where it is. Nothing is undone, and it can be resumed. */
  readonly halting = new Cancellation();
  /** The state to store if the call fails. Until the steps begin, it is the state that the run was found in. */
  stateOnFailure: RunState;
  needsRefresh = false;
  readonly #host: RunServices;
  readonly #row: RunRow;
  readonly #scopes: Set<string>;
  readonly #pins: Set<string | null>;
  #detach: (() => void) | undefined;

  constructor(host: RunServices, row: RunRow, start: RunStart, scopes: string[] = []) {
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

  /** The arguments that name the run to a command. */
  get commandArguments(): string {
    return `${this.id} ${this.start.engine ?? ""}`.trim();
  }

  /** A bundled skill changes only with an upgrade of Skillcell, after which nobody could put the pinned version back. */
  checkPinned({ identity, skill }: VerifiedSkill): void {
    if (this.#pins.has(identity) || skill.scope === "bundled") return;
    throw new SkillcellError("integrity", `\`${skill.contract.name}\` has changed since this run began.`, {
      hint: "A run keeps to the code that it began with. Put the skill back as it was, or start a new run.",
      details: { isUnpinned: true },
    });
  }

  /** Writes the outermost call's live record, and keeps its steps up to date there. Call this before the first step. */
  attach(recording: RunRecording): void {
    recording.writeAhead();
    this.stateOnFailure = "interrupted";
    const refresh = () => {
      if (this.needsRefresh) recording.refresh();
      this.needsRefresh = false;
    };
    const timer = setInterval(() => this.#orHalt(refresh), REFRESH_MS).unref();
    const unwatch = this.#host.closing.watch((reason) => this.halting.cancel(reason));
    this.#detach = () => {
      clearInterval(timer);
      unwatch();
    };
  }

  /** Whether a person has cancelled the run for good. */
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

  /** Releases the run, in the same transaction as its record. This also adds the next step to a failure's hint. */
  release(failure: Failure | undefined): void {
    const { history } = this.#host;
    const state = this.stateOnFailure;
    this.#detach?.();
    if (!failure || (state === "failed" && this.isCancelled)) {
      history.addToBatch(() => this.table.remove(this.id));
      if (failure) history.flush();
      return;
    }
    history.addToBatch(() => {
      this.table.update({ ...this.#row, state });
      this.table.removeStale(this.#host.database.trustedNow() - (history.retention?.keep ?? DEFAULT_RETENTION.keep));
    });
    history.flush();
    // A resumed run keeps its definition, so an expression that failed would fail again.
    const isNoHelp = failure.details.runId === this.id || failure.details.type === "expression";
    const resume = `\`skillcell runs resume ${this.commandArguments}\` continues the run`;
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
