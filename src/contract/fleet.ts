import type { Cancellation } from "./cancellation.js";
import type { Action, Skill } from "./contract.js";
import type { Failure } from "./errors.js";
import type { Effect, LogEntry, Progress, RunInfo } from "./result.js";

/** A call that is to run on another machine. Nothing in it can widen what the call may do there. */
export interface RemoteCall {
  skill: Skill;
  action: Action;
  input: unknown;
  caller: string | undefined;
  /** Whether the caller's rate and quotas have been applied to it here. */
  isCounted: boolean;
  depth: number;
  /** By `performance.now()`. */
  deadline: number;
  deny: string[];
  dryRun: boolean;
  record: boolean;
  idempotencyKey: string;
  traceId: string;
  traceparent: string | undefined;
  cancellation: Cancellation;
  onLog(entry: LogEntry): void;
  onProgress(progress: Progress): void;
}

export interface WorkerReport {
  id: string;
  host: string;
  /** Whether the skill had its turn. */
  started: boolean;
  /** With that of the calls under it, where the worker has not charged those to the caller. */
  cost: number;
  digest?: string;
}

export type Delivery = ({ ok: true; output: unknown } | { ok: false; error: Failure }) & {
  run: RunInfo;
  effects?: Effect[];
  worker: WorkerReport;
};

/** The workers on other machines. Their skills have the scope `worker`. */
export interface Fleet {
  /** Set for a gateway, which runs no skill of its own. A worker turns to the others only for a name that it lacks. */
  readonly isGateway: boolean;
  /** Told when `skills` or `find` would answer differently. */
  onChange: () => void;
  skills(): Skill[];
  find(name: string, range: string | undefined): Promise<Skill>;
  /** It rejects where no worker answered, with `details.outcome` as `unknown` if one may have run the call. */
  send(remoteCall: RemoteCall): Promise<Delivery>;
  close(): Promise<void>;
}
