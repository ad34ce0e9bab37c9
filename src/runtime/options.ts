import type { Readable, Writable } from "node:stream";
import type { Caller } from "../callers/callers.js";
import type { Skill } from "../contract/contract.js";
import type { InputFile } from "../contract/files.js";
import type { Transport } from "../contract/record.js";
import type { Confirmation, LogEntry, Progress } from "../contract/result.js";
import type { Service } from "../contract/service.js";
import type { StepState } from "../contract/workflow.js";
import type { DurableRun } from "../durable/durable-run.js";
import type { Simulation } from "../effects/mode.js";
import type { VerifiedSkill } from "../resolution/verify.js";
import type { Attachment } from "../runners/exec/streams.js";
import type { Execution } from "../runners/runner.js";
import type { Slot } from "../sandbox/admission.js";
import type { Uploads } from "../transfer/uploads.js";
import type { Accepted } from "./stages.js";

/**
 * The options of `createRuntime`.
 *
 * @example
 * const runtime = await createRuntime({ workspace: "/srv/app", home: "/var/lib/skillcell", concurrency: 4 });
 */
export interface RuntimeOptions {
  /**
   * The project's root folder, against which relative paths resolve. By default the workspace is the project around the
   * current folder, and relative paths resolve against the current folder.
   */
  workspace?: string;
  /** By default `$SKILLCELL_HOME`, or else `~/.skillcell`. */
  home?: string;
  /** A file to read in place of the home folder's `config.yaml`. */
  config?: string;
  /** How many calls run at once. By default twice the number of cores, and at least 8. */
  concurrency?: number;
  /** How many calls may wait for a free slot. More fail with `unavailable`. By default 1,000. */
  queue?: number;
  /**
   * Your own functions, which a skill with the permission `service:<name>` calls as `context.services.<name>`. They run
   * in the host, so check their input. A service named `email` replaces the built-in one.
   *
   * @example
   * const runtime = await createRuntime({ services: { clock: { now: () => new Date().toISOString() } } });
   * // In a skill that has `service:clock`: await context.services.clock.now()
   */
  services?: Record<string, Service>;
}

/**
 * The options of one call.
 *
 * @example
 * // List what the call would do, with no network, and give up after five seconds.
 * const { effects } = await runtime.run("release", input, {
 *   dryRun: true,
 *   deny: ["network"],
 *   signal: AbortSignal.timeout(5000),
 * });
 */
export interface RunOptions {
  /** Cancels the call, and ends its work. */
  signal?: AbortSignal;
  /** Files for fields with `format: path`, by the field's name. The skill gets the paths of private copies. */
  files?: Record<string, InputFile | InputFile[]>;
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
  /**
   * Who is calling. Callers never share a warm process or a cache. If `caller add` made this caller, its limits apply.
   */
  caller?: string;
  /**
   * Asks a person to confirm a call of a skill that has `confirm: true`. Without this function, such a call fails with
   * `confirmation_required`.
   *
   * @example
   * await runtime.run("deploy", input, {
   *   confirm: async ({ skill }) => (await terminal.question(`Run ${skill}? `)) === "yes",
   * });
   */
  confirm?(confirmation: Confirmation): boolean | Promise<boolean>;
  /**
   * Called with each log entry of the call and of its nested calls.
   *
   * @example
   * await runtime.run("deploy", input, { onLog: ({ skill, message }) => console.error(`[${skill}] ${message}`) });
   */
  onLog?(entry: LogEntry): void;
  /** Called when a skill reports its progress. */
  onProgress?(progress: Progress): void;
  /** Called when a step of the outermost workflow changes. `steps` is updated in place, so copy what you store. */
  onSteps?(update: { skill: string; steps: readonly StepState[] }): void;
}

/**
 * The options of `runtime.exec`.
 *
 * @example
 * await runtime.exec("pdf", ["python3", "extract.py"], { stdin: pdfBytes, stdout: process.stdout });
 */
export interface ExecOptions extends Omit<RunOptions, "files" | "model" | "onSteps"> {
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
  /** Makes the call a request to its skill's MCP server. */
  relayed?: Execution["relayed"];
  /** Lists an MCP server's tools without pinning or withholding any. */
  onlyLists?: boolean;
  /** The values of granted variables, over those of this process. */
  env?: Record<string, string>;
  /** The outermost call's id, where a transport has already given it out, or a run is continued. */
  id?: string;
  idempotencyKey?: string;
  /** In place of the host's current folder, for a call that was begun or planned in another one. */
  cwd?: string;
  /** The caller's account, where the transport has just read it. */
  account?: Caller;
  /** Parks a call that needs a confirmation, for `runs confirm`, if there is no `confirm` function. */
  park?: boolean;
  /** The keys of confirmations that a person has given. Each serves once. */
  confirmed?: string[];
  /** Called with the key of each confirmation that lets a call continue. */
  onConfirmed?(key: string): void;
  /** Writes the run's record, with the status `running`, before its work begins. */
  writeAhead?: boolean;
  /** Called when the outermost call has passed every check, before its work begins. */
  onAccepted?(accepted: Accepted): void;
  /** Called when the call has released its slot, and only waits for a remote engine. */
  onHandedOver?(): void;
  /** Where the search for the name starts, so that a workspace cannot replace a skill that we call ourselves. */
  from?: Pick<Skill, "scope" | "path" | "installation">;
  /** For a call from another machine: how deep it already is, its trace, and when its time is up by `performance.now()`. */
  depth?: number;
  traceId?: string;
  deadline?: number;
  /** Set if the sending machine has already counted the call against the caller's rate and quotas. */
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
  /** Files that the transport has stored for the call's path fields. The call removes them when it ends. */
  received?: Uploads;
  /** For a run that continues: the folder of the files that came with it, whose paths its input already has. */
  uploads?: string;
  /** Requires an approval even for a skill that would need none, such as one that only reads the workspace. */
  onlyApproved?: boolean;
  /** Asks for a lasting approval. */
  approve?(question: { skill: string; path: string; abilities: string[]; isChanged: boolean }): Promise<boolean>;
}
