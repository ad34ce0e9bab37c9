import type { Failure } from "./errors.js";
import type { Effect, LogEntry, Refusal } from "./result.js";

/** How a call arrived. A nested call has its parent's transport. Records and options name it `door`, which is a stored key. */
export type Transport = "cli" | "api" | "http" | "mcp" | "nats" | "temporal" | "schedule" | "test" | "replay";

/** `interrupted` is a run whose process ended before it did. */
export const STATUSES = ["ok", "failed", "running", "interrupted"] as const;
export type Status = (typeof STATUSES)[number];

/** What an effect does, as the module that performs it reports. */
export type EffectFacts = Pick<Effect, "type" | "target"> & Record<string, unknown>;

export interface EffectRecord extends EffectFacts {
  /** From the start of the call. */
  startMs: number;
  durationMs?: number;
  denied?: true;
  error?: Pick<Failure, "code" | "message">;
}

export type LogRecord = Omit<LogEntry, "skill"> & { atMs: number };

export interface Traffic {
  requests: number;
  bytesSent: number;
  bytesReceived: number;
}

/** Bounds that a skill promises to keep. Times are in milliseconds, and the rate is a fraction. */
export type Sla = Partial<Record<"p50" | "p95" | "p99" | "max" | "errorRate", number>>;

/** The part of a record that many runs share. It is stored once, and identified by its hash. */
export interface RunContext {
  kind?: string;
  path?: string;
  /** The name of the file that the contract was read from. */
  manifest?: string;
  digest?: string;
  /** The digest, combined with the project's packages that the skill imports. */
  identity?: string;
  workspace: string;
  /** The folder that the run's relative paths started at, if that is not the workspace. */
  cwd?: string;
  grant?: { permissions: string[]; denials: string[] };
  limits?: Record<string, string>;
  owner?: string;
  sla?: Sla;
  label?: string;
  environment: {
    system: string;
    host: string;
    user: string;
    versions: Record<string, string>;
    variables: string[];
    /** Set if credentials were hidden before the record was stored. Records of older releases lack this. */
    hidesCredentials?: true;
  };
}

export interface FileChange {
  /** From the workspace, or absolute if it lies outside. */
  path: string;
  type: "created" | "changed" | "deleted";
}

/** What a run did to files. */
export interface ChangeReport {
  /** The changes that landed. */
  changes?: FileChange[];
  changesLeftOut?: number;
  /** The changes that wait for `runs apply`. */
  held?: FileChange[];
  heldLeftOut?: number;
  /** Set if a program's writes were not staged. `notUndoable` lists the changed paths that `runs undo` cannot restore. */
  direct?: { reason: string; notUndoable: string[] };
}

/** What a run's record holds beside the columns that it is found by. */
export interface RunDetails extends Partial<Traffic>, ChangeReport {
  traceId: string;
  /** The header that the outermost call came with. */
  traceparent?: string;
  cpuMs: number;
  peakMemoryKb: number;
  inputHash?: string;
  outputHash?: string;
  error?: Failure;
  /** The command line that `exec` ran. */
  command?: string;
  refused?: Refusal[];
  effects?: EffectRecord[];
  effectsLeftOut?: number;
  logs?: LogRecord[];
  logsLeftOut?: number;
  /** If an input or a journal is stored: the variables whose marks may appear in it. */
  hidden?: string[];
  /** For a replay, the id of the original run. A replay stores no input of its own. */
  replayOf?: string;
  cached?: true;
  dryRun?: true;
  /** Set for a prompt's own command or handler. */
  part?: true;
  /** The workflow step that made this call, such as `resize`, `resize[3]` or `undo resize`. */
  step?: string;
  unsandboxed?: true;
  /** What a kind of skill adds, such as a workflow's steps. */
  notes?: Record<string, unknown>;
}

export interface RunSummary {
  id: string;
  parent?: string;
  skill: string;
  version: string;
  caller: string;
  door: Transport;
  status: Status;
  code?: Failure["code"];
  startedAt: string;
  endedAt?: string;
  durationMs: number;
  cost: number;
}

export type RunRecord = RunSummary & RunDetails & RunContext;

/** Collects a call's effects for its record. */
export interface EffectTrail {
  readonly traffic: Traffic;
  /** Notes the start of an effect. For an outside effect, this first writes the call's record, and throws if it cannot. */
  begin(facts: EffectFacts, isOutside: boolean): EffectRecord;
  end(record: EffectRecord, failure?: Failure): void;
  refuse(refusal: Refusal): void;
  /** Adds to the changes that landed, or to those that are held. */
  addChanges(state: "changes" | "held", changes: FileChange[]): void;
  noteDirect(reason: string, notUndoable: string[]): void;
}
