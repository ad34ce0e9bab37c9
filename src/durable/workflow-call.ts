import type { Cancellation } from "../contract/cancellation.js";
import type { Confirmation, LogEntry, RunInfo } from "../contract/result.js";
import type { StepState } from "../contract/workflow.js";
import type { ExecutionMode } from "../effects/mode.js";
import type { Authority } from "../policy/authority.js";
import type { Setup, Target } from "../resolution/resolver.js";
import type { VerifiedSkill } from "../resolution/verify.js";
import type { Admission, Slot } from "../sandbox/admission.js";
import type { AwaitedConfirmation } from "../storage/parked-table.js";
import type { DurableRun, RunRecording, RunServices, StoredOptions } from "./durable-run.js";
import type { StepCall } from "./step-call.js";

/*
 * This folder runs a workflow's steps, and checkpoints each outcome so that the run can be resumed. The call path enters it at
 * `runSteps`. The interpreter in `workflow/` decides what to call next, and `EmbeddedEngine` makes each step a nested call.
 * These interfaces are all that the folder knows of the call path, which is a layer above it.
 */

/** The call of a workflow. */
export interface WorkflowCall {
  readonly host: RunServices & {
    workspace: string;
    admission: Admission;
    service: "serve" | "schedule" | undefined;
    engine: RemoteEngine | undefined;
  };
  readonly reference: string;
  readonly cwd: string;
  readonly options: StoredOptions & {
    traceId?: string;
    confirm?(confirmation: Confirmation): boolean | Promise<boolean>;
    onSteps?: unknown;
    onHandedOver?(): void;
  };
  readonly parent: object | undefined;
  readonly step: StepCall | undefined;
  readonly idempotencyKey: string;
  readonly isResumed: boolean;
  readonly mode: ExecutionMode;
  readonly cancellation: Cancellation;
  readonly run: RunInfo;
  readonly recording: RunRecording;
  readonly tree: {
    durable: DurableRun | undefined;
    readonly uploads: string | undefined;
    makeDurable(run: DurableRun): void;
    waitFor(awaited: AwaitedConfirmation): void;
  };
  readonly nested: { preventCaching(): void };
  log(entry: Omit<LogEntry, "skill">): void;
  showSteps(steps: StepState[]): void;
}

/** What the checks of that call found. */
export interface CheckedWorkflow {
  readonly setup: Setup;
  readonly target: Target;
  readonly verified: VerifiedSkill;
  readonly authority: Authority;
  /** The call's concurrency slot, once it has started. */
  readonly slot?: Slot;
}

/** Runs the steps of outermost workflows on other machines. The call itself is still checked and recorded here. */
export interface RemoteEngine {
  /** The flag that a command needs to reach the same engine, such as `--temporal localhost:7233`. */
  readonly flag: string;
  /** Throws if the call has options that cannot hold on another machine. */
  check(call: WorkflowCall): void;
  /** Starts or continues the run, and returns its output. It sets the run's `stateOnFailure`. */
  run(call: WorkflowCall, checked: CheckedWorkflow, run: DurableRun): Promise<unknown>;
}
