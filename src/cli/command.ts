import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Failure } from "../contract/errors.js";
import { isPathReference, parseReference } from "../contract/reference.js";
import type { Setup } from "../resolution/resolver.js";
import type { Host } from "../runtime/index.js";
import type { Temporal } from "../transports/temporal/client/temporal.js";

export interface Flag {
  /** As in the help: `-y, --yes` or `--allow <permission>`. */
  usage: string;
  help: string;
  repeats?: true;
}

/** The flags that every command takes. */
export interface CommonFlags {
  json?: boolean;
  workspace?: string;
  config?: string;
  interactive?: boolean;
  concurrency?: string;
  queue?: string;
  temporal?: string;
}

export const COMMON_FLAGS: Flag[] = [
  { usage: "--json", help: "Print JSON, on failure too." },
  { usage: "--workspace <folder>", help: "The workspace. By default, the project that the current folder is in." },
  { usage: "--config <file>", help: "Read this in place of the home folder's `config.yaml`." },
  { usage: "--no-interactive", help: "Never ask a question." },
];

/** For the commands that serve calls. */
export const CAPACITY_FLAGS: Flag[] = [
  { usage: "--concurrency <count>", help: "How many calls run at once. By default twice the cores, and at least 8." },
  { usage: "--queue <count>", help: "How many more may wait. By default 1000." },
];

export const TEMPORAL_FLAG: Flag = {
  usage: "--temporal <address>",
  help: "Use the workflows on this Temporal server: `[tls://]host[:port][/namespace[/queue]]`.",
};

export interface Invocation<Flags> {
  /** The connection to Temporal, if `--temporal` was given. */
  temporal: Temporal | undefined;
  host: Host;
  setup: Setup;
  args: string[];
  flags: Flags & CommonFlags;
  /** Aborts on Ctrl-C. */
  signal: AbortSignal;
  canAsk: boolean;
}

/** A command's result. `present` in `session.ts` prints it. */
export interface Report {
  /** For `--json`. A command that printed as it went has none. */
  data: unknown;
  /** For standard output, without `--json`. */
  text?: string;
  /** Prints warnings, hints and anything else that is not `text`. It is not called with `--json`. */
  remarks?(): void;
  /** Sets the exit status. */
  failure?: Failure;
  /** For a command whose status is not that of an error code. */
  exitStatus?: number;
}

export interface Command<Flags = never> {
  name: string;
  /** As in the help: `<skill>` or `[skills...]`. */
  args?: string;
  summary: string;
  flags: Flag[];
  /** The command runs even if the configuration does not load, and so must not use `setup`. */
  toleratesBadConfig?: true;
  /** The command serves many calls, so a spare cell is kept ready. */
  isLongLived?: true;
  /** The command takes work from other machines. */
  isWorker?: true;
  run(invocation: Invocation<Flags>): Promise<Report>;
}

/** Resolves a typed path against the current folder, as the shell would. If no file is there, it uses the workspace. */
export function typedPath(path: string, { workspace }: Host): string {
  return existsSync(path) ? resolve(path) : resolve(workspace, path);
}

export function typedReference(text: string, host: Host): string {
  const reference = isPathReference(text) && host.workspace !== process.cwd() ? parseReference(text) : undefined;
  if (!reference || !("path" in reference)) return text;
  return typedPath(reference.path, host) + (reference.action === undefined ? "" : `:${reference.action}`);
}

/**
 * Returns the Temporal connection if the run in the first argument is unknown to this home, and so can only be there.
 */
export async function temporalOnly({
  temporal,
  host,
  args: [id = ""],
}: Invocation<object>): Promise<Temporal | undefined> {
  if (!temporal || id === "last") return undefined;
  const { WorkflowTable } = await import("../storage/workflow-table.js");
  return new WorkflowTable(host.history.settled()).find(id) ? undefined : temporal;
}
