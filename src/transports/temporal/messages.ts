import type { Failure } from "../../contract/errors.js";
import type { LogEntry } from "../../contract/result.js";
import type { Outcome, StepState, Workflow } from "../../contract/workflow.js";
import type { Begun } from "../../durable/step-call.js";
import type { CallOptions } from "../../runtime/index.js";
import type { AwaitedConfirmation } from "../../storage/parked-table.js";
import type { Attempt } from "../../workflow/engine.js";
import type { UnitMemory } from "../../workflow/step-memory.js";

/*
 * The messages that pass through Temporal. They are stored in its histories, which must go on replaying, so no key here
 * may be renamed. That includes `terms` (the run's settings), `kept` (its finished steps) and `yeses` (its
 * confirmations).
 */

export const FORMAT = 1;
export const RUN_TYPE = "skillcellRun";
export const PART_TYPE = "skillcellPart";
export const VIEW_QUERY = "view";
export const ANSWER_SIGNAL = "answer";
/** How long a dead worker can hold up a run's next decision. */
export const TASK_TIMEOUT_MS = 15_000;
export const PART_POLL_MS = 86_400_000;
/** The type of an activity's failure when its worker has other code than the run's. */
export const REFUSAL = "OtherCode";
/** How many refusals in a row are taken to mean that no worker has a run's code. */
export const MOST_REFUSALS = 15;

export type Pin = [name: string, identity: string];

/** The settings of every call in a run. None of them can approve anything or widen a grant. */
export interface RunSettings {
  format: number;
  reference: string;
  /** Part of each placeholder for a hidden value, so that outside text cannot forge a placeholder. */
  nonce: string;
  /** The exact code that the run must use. A scheduled run takes the pins of the worker that opens it. */
  pins?: Pin[];
  options: Pick<CallOptions, "deny" | "record" | "model" | "caller" | "traceparent" | "traceId">;
  /** The run's time limit under the caller's policy. */
  timeoutMs?: number;
}

/** The remembered outcomes of a failed run's steps, by workflow and then by unit, for resuming it. */
export type StoredMemories = [scope: string, units: [unit: string, UnitMemory][]][];

export interface Start {
  terms: RunSettings;
  input: unknown;
  /** Set if the process that started the run has already checked and recorded the outermost call. */
  begun?: Begun;
  idempotencyKey?: string;
  /** How many times the run has been resumed after a failure. */
  epoch: number;
  kept?: StoredMemories;
}

/** A workflow that is under way. */
export type Frame = Begun & { reference: string };

export interface StepRequest {
  terms: RunSettings;
  /** The workflows above the call, the outermost first. */
  above: Frame[];
  attempt: Attempt;
  /** The idempotency key is derived from this, and from the input too if `inputMayChange` is set. */
  place: string;
  inputMayChange?: boolean;
  /** The keys of the confirmations that a person has given under this call. */
  yeses?: string[];
  begun?: Begun;
  /** Set to finish and record the call of a workflow whose steps have ended. */
  closing?: { outcome: Outcome; steps: StepState[] };
}

/** A call that has passed every check, and turned out to be a workflow. */
export interface Opened {
  begun: Begun;
  name: string;
  version: string;
  workflow: Workflow;
  input: unknown;
  key: string;
  os: string;
  timeoutMs?: number;
  pins: Pin[];
}

export type StepAnswer = (Outcome | { awaited: AwaitedConfirmation } | { opened: Opened }) & {
  logs?: LogEntry[];
  size?: number;
};

export interface Activities {
  step(request: StepRequest): Promise<StepAnswer>;
  isOpen(workflowId: string): Promise<boolean>;
}

/** `hasContinued` is set once a person has answered another question of the run, or resumed it. */
export type Question = AwaitedConfirmation & { id: string; step: string; hasContinued?: boolean };

/** The newest entries, and how many there have been. */
export interface Logs {
  count: number;
  recent: LogEntry[];
}

export interface View {
  format: number;
  steps: StepState[];
  logs: Logs;
  /** The oldest confirmation that waits for a person. */
  question?: Question;
  /** Whether the run can make no progress until a person answers. */
  isParked?: boolean;
  run?: { id: string; skill: string; version: string; startedAt: number };
}

/** How a run ended. `again` is the message that resumes a failed run. */
export type RunOutcome = View & ({ output: unknown } | { error: Failure; again?: Start });

/** What a list of runs shows, with no help from a worker. */
export interface Memo {
  skill: string;
  caller: string;
  waiting?: { skill: string; since: number } | null;
}
