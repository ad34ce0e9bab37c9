import type { Readable, Writable } from "node:stream";
import type { Caller } from "../callers/callers.js";
import type { Skill } from "../contract/contract.js";
import type { Transport } from "../contract/record.js";
import type { Confirmation, LogEntry, Progress } from "../contract/result.js";
import type { Service } from "../contract/service.js";
import type { StepState } from "../contract/workflow.js";
import type { DurableRun } from "../durable/durable-run.js";
import type { Simulation } from "../effects/mode.js";
import type { VerifiedSkill } from "../resolution/verify.js";
import type { Attachment } from "../runners/exec/streams.js";
import type { Slot } from "../sandbox/admission.js";
import type { Accepted } from "./stages.js";

export interface RuntimeOptions {
  /** Relative paths start here. By default it is the project around the current folder, and they start at that folder. */
  workspace?: string;
  /** By default `$SKILLCELL_HOME`, or else `~/.skillcell`. */
  home?: string;
  /** A file to read in place of the home folder's `config.yaml`. */
  config?: string;
  /** How many calls run at once. By default twice the number of cores, and at least 8. */
  concurrency?: number;
  /** How many calls may wait for a free slot. More fail with `unavailable`. By default 1,000. */
  queue?: number;
  /** What skills with `service:<name>` reach as `context.services.<name>`. One named `email` replaces the built-in. */
  services?: Record<string, Service>;
}

export interface RunOptions {
  /** Cancels the call, and ends its work. */
  signal?: AbortSignal;
  /** Approves what the skill asks for, for this call alone. */
  yes?: boolean;
  /** Permissions to add for this call. */
  allow?: readonly string[];
  /** Permissions to deny, at every depth. */
  deny?: readonly string[];
  /** Lists the call's effects in its result, and causes none. */
  dryRun?: boolean;
  /** Runs programs with no jail, and so with all of the user's rights. Cells are not affected. */
  unsandboxed?: boolean;
  /** Keeps the input, the output and a journal for replay, even if the call succeeds. */
  record?: boolean;
  /** The one configured model to use, at every depth. By default they are tried in order. */
  model?: string;
  /** A W3C `traceparent`. The call joins that trace, and passes it on. */
  traceparent?: string;
  /** Who is calling. Callers never share a warm process or a cache. One made by `caller add` is held to its limits. */
  caller?: string;
  /** Puts a skill's `confirm` to a person. Without this, such a skill fails with `confirmation_required`. */
  confirm?(confirmation: Confirmation): boolean | Promise<boolean>;
  onLog?(entry: LogEntry): void;
  onProgress?(progress: Progress): void;
  /** Told of each change in the outermost workflow's steps. Copy what you keep. */
  onSteps?(update: { skill: string; steps: readonly StepState[] }): void;
}

export interface ExecOptions extends Omit<RunOptions, "model" | "onSteps"> {
  /** The command's standard input. By default it is empty. */
  stdin?: string | Uint8Array | Readable;
  /** Where to send an output stream as it comes, with no limit on its size. By default it is collected into the result. */
  stdout?: Writable;
  stderr?: Writable;
}

/** The options that only Skillcell's own transports can set. */
export interface CallOptions extends RunOptions {
  /** The transport that the call came in by, under the key that records use. */
  door?: Transport;
  /** Set for an MCP client on standard input and output. */
  isOnStdio?: boolean;
  /** Makes the call an `exec` of its skill, with these streams. */
  exec?: Attachment;
  /** The outermost call's id, where a transport has already given it out, or a run is continued. */
  id?: string;
  idempotencyKey?: string;
  /** In place of the host's current folder, for a call that was begun or planned in another one. */
  cwd?: string;
  /** The caller's account, where the transport has just read it. */
  account?: Caller;
  /** With no `confirm`, keeps a call that needs one for `runs confirm`. */
  park?: boolean;
  /** The keys of confirmations that a person has given. Each serves once. */
  confirmed?: string[];
  /** Told of the key of each confirmation that lets a call go on. */
  onConfirmed?(key: string): void;
  /** Puts the run on disk as under way before its work begins. */
  writeAhead?: boolean;
  /** Told when the outermost call has passed every check, and has only its work ahead. */
  onAccepted?(accepted: Accepted): void;
  /** Told when the call has released its slot, and only waits for a remote engine. */
  onHandedOver?(): void;
  /** Where the search for the name starts, so that a workspace cannot replace a skill that we call ourselves. */
  from?: Pick<Skill, "scope" | "path" | "installation">;
  /** For a call from another machine: how deep it already is, its trace, and when its time is up by `performance.now()`. */
  depth?: number;
  traceId?: string;
  deadline?: number;
  /** Set where that machine has applied the caller's rate and quotas to it. */
  isCounted?: boolean;
  /** A slot that the call may borrow, in place of waiting for its own. */
  lender?: Slot;
  simulation?: Simulation;
  /** The durable run that this call continues. */
  resume?: DurableRun;
  /** Throws for code other than the run began with, where a remote engine has the run. */
  checkPinned?(verified: VerifiedSkill): void;
  /** The outermost call waits for a debugger on this port, and has no limits on time. */
  inspectPort?: number;
  /** Paths that the user typed for fields with `format: path`. */
  typedPaths?: string[];
  /** Asks for a lasting approval. */
  approve?(question: { skill: string; path: string; abilities: string[]; isChanged: boolean }): Promise<boolean>;
}
