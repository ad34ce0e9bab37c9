import type { CallChanges } from "../changes/call-changes.js";
import type { Cancellation } from "../contract/cancellation.js";
import type { Context } from "../contract/context.js";
import type { Action, Body, Skill } from "../contract/contract.js";
import type { Limits } from "../contract/limits.js";
import type { Playback, Sender } from "../contract/messages.js";
import type { Traffic } from "../contract/record.js";
import type { LogEntry, Progress, Usage } from "../contract/result.js";
import type { Workflow } from "../contract/workflow.js";
import type { ContentCache } from "../disk/content-cache.js";
import type { EffectScope } from "../effects/operation.js";
import type { Snapshot } from "../packages/snapshot.js";
import type { Grant } from "../policy/grant.js";
import type { CellJob } from "../sandbox/cell/cell-call.js";
import type { CellPool } from "../sandbox/cell/cell-pool.js";
import type { ProvenJail } from "../sandbox/jail/backends/jails.js";
import type { ServedCall } from "../sandbox/jail/request.js";
import type { JailEffects } from "../sandbox/jail/supervision.js";
import type { WarmPool } from "../sandbox/warm-pool.js";
import type { Attachment } from "./exec/streams.js";
import type { Relayed } from "./mcp/link.js";

/** The folders, cache and pools that the host shares with every runner. */
export interface Facilities {
  home: string;
  workspace: string;
  contentCache: ContentCache;
  cells: CellPool;
  warm: WarmPool;
}

/** One entry point of a verified skill. */
export interface Subject {
  skill: Skill;
  action: Action;
  snapshot: Snapshot;
  /** The hashes of the project's files that the skill imports, by path. They are a part of the skill's identity. */
  borrowed: Record<string, string>;
}

export interface Preparation {
  cancellation: Cancellation;
  /** Tells a waiting person what is taking long. */
  announce(activity: string): void;
  /** The jail for probes. */
  jail(): Promise<ProvenJail>;
}

/** Lets a call use a connection that is not its own. */
export interface Sessions {
  /** Whether a later call may follow that needs the state of this one. */
  areKept: boolean;
  /** Runs all of the call's work as one entry of its journal. */
  run(work: () => Promise<unknown>): Promise<unknown>;
}

/** One admitted call. */
export interface Execution {
  input: unknown;
  /** What the skill is told of its run. Runners pass it on, and do not read it. */
  run: Context["run"];
  grant: Grant;
  /** Equal only for calls that may share a warm process. */
  sandboxKey: string;
  /** The part of `sandboxKey` that identifies the caller and the mode of the call. */
  callerKey: string;
  env: Record<string, string>;
  secrets: Record<string, string>;
  limits: Limits;
  usage: Usage;
  cancellation: Cancellation;
  perform(operation: string, args: Record<string, unknown>, sender?: Sender): Promise<unknown>;
  /** Runs and records an operation that the runner has made. No journal holds it, and no mock replaces it. */
  carryOut: EffectScope["carryOut"];
  /** Absent where each request must go through `perform`. */
  sessions(): Sessions | undefined;
  jailEffects: JailEffects;
  /** The call's changes to files, to which its programs add. */
  changes(): CallChanges;
  /** Whether a program's writes are thrown away. Such a program is not reused, since it would see them again. */
  discardsWrites: boolean;
  blocked: ServedCall["blocked"];
  /** Call this before a program gets the call. It puts the call on record, and throws if it cannot. */
  beforeProgram(): void;
  caller: string | undefined;
  /** For `exec`: where the command's streams go. */
  attachment: Attachment | undefined;
  /** For `skillcell mcp <name>`: the client's request, which goes to the server in place of the input. */
  relayed: Relayed<Execution> | undefined;
  /** Set for a request that only keeps a connection going, such as a listing. It gives a program no state. */
  isRoutine: boolean;
  /** Set where an MCP server's tools are listed to be shown to a person, and so are neither pinned nor withheld. */
  onlyLists: boolean;
  /** Puts in the result that the call met a new copy of a program that holds state. */
  noteRestart(message: string): void;
  /** Interprets a workflow as this call's work. */
  runSteps(workflow: Workflow): Promise<unknown>;
  /** Settings that a runner passes on to a cell as they are. */
  cell: Pick<CellJob, "tape" | "timeZone" | "whileWaiting" | "inspectPort"> & { playback?: Playback };
  traffic: Traffic;
  /** The W3C header that names this call, where it is a part of a trace that somebody collects. */
  traceparent: string | undefined;
  /** The jail for this call's programs. */
  jail(): Promise<ProvenJail>;
  log(entry: Omit<LogEntry, "skill">): void;
  progress(update: Omit<Progress, "skill">): void;
}

/** Returns the unchecked output, or throws a coded error after all of the call's work has ended. */
export type Program = ((execution: Execution) => Promise<unknown>) & {
  isJailed?: true;
  /** For a program whose output only a server knows: makes its first request alone. The call path runs this in a dry run. */
  preview?(execution: Execution): Promise<unknown>;
};

export interface Runner {
  /** Returns the hashes of the project's files that a workspace skill would import. Runs none of the skill's code. */
  findBorrowed?(subject: Omit<Subject, "borrowed">, facilities: Facilities): Promise<Record<string, string>>;
  /** Packages that the skill's files ask for, beyond those in its manifest. They need approval too. */
  findDependencies?(subject: Omit<Subject, "borrowed">, facilities: Facilities): Promise<string[]>;
  /**
   * Throws the error that would stop the skill from starting, or returns a warning. Installs nothing, and runs none of
   * the skill's code.
   */
  check?(subject: Omit<Subject, "borrowed">, facilities: Facilities): Promise<string | undefined>;
  prepare(subject: Subject, facilities: Facilities, preparation: Preparation): Promise<Program>;
}

/** Finds the runner for a kind of skill. */
export type RunnerLookup = (kind: Body["kind"]) => Runner | Promise<Runner>;
