import type { Cancellation } from "./cancellation.js";
import type { Action, Skill } from "./contract.js";
import type { Failure } from "./errors.js";
import type { WrittenFile } from "./files.js";
import type { Effect, LogEntry, Progress, RunInfo } from "./result.js";

/** A call to run on another machine. No field can widen what the call may do there. */
export interface RemoteCall {
  skill: Skill;
  action: Action;
  /** Without the values that `uploads` stand for. */
  input: unknown;
  /** The files on this machine that go with the call. */
  uploads: { field: string; name: string; path: string }[];
  /**
   * Stores a file that the call wrote, and never rejects. It calls `read`, which must pass the file's bytes to `store`.
   * Absent if the call's files are not wanted.
   */
  receiveFile?(
    file: WrittenFile,
    read: (store: (chunks: AsyncIterable<Uint8Array>) => Promise<void>) => Promise<void>,
  ): Promise<void>;
  caller: string | undefined;
  /** Whether this host has already counted the call against the caller's rate and quotas. */
  isCounted: boolean;
  depth: number;
  /** A time on the `performance.now()` clock. */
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
  /** Whether the skill began to run. */
  started: boolean;
  /** Includes the cost of nested calls that the worker has not charged to the caller. */
  cost: number;
  digest?: string;
}

export type Delivery = ({ ok: true; output: unknown } | { ok: false; error: Failure }) & {
  run: RunInfo;
  effects?: Effect[];
  filesLeftOut?: number;
  worker: WorkerReport;
};

/** The workers on other machines. Their skills have the scope `worker`. */
export interface Fleet {
  /** Set for a gateway, which runs no skill itself. A worker uses other workers only for skills that it lacks. */
  readonly isGateway: boolean;
  /** Called when `skills` or `find` would return something different. */
  onChange: () => void;
  skills(): Skill[];
  find(name: string, range: string | undefined): Promise<Skill>;
  /** Rejects if no worker answers. `details.outcome` is then `unknown` if a worker may have run the call. */
  send(remoteCall: RemoteCall): Promise<Delivery>;
  close(): Promise<void>;
}
