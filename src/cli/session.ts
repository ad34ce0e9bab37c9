import { createHost } from "../api/host.js";
import { ERROR_CODES, type Failure, SkillcellError, toFailure } from "../contract/errors.js";
import { describeProblem } from "../contract/problem.js";
import type { Setup } from "../resolution/resolver.js";
import type { Host } from "../runtime/index.js";
import { dropEarlyCell } from "../sandbox/cell/cell-process.js";
import type { CommonFlags, Invocation, Report } from "./command.js";
import { printJson, printText, say, sayFailure, sayProblem } from "./terminal.js";

const LINGER_MS = 1000;
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

export function failureReport(failure: Failure): Report {
  return { data: { ok: false, error: failure }, failure, remarks: () => sayFailure(failure) };
}

export function present({ data, text, remarks, failure, exitStatus }: Report, json: boolean | undefined): void {
  if (failure) process.exitCode = ERROR_CODES[failure.code].exit;
  if (exitStatus) process.exitCode = exitStatus;
  if (json && data !== undefined) printJson(data);
  else if (text) printText(text);
  if (!json) remarks?.();
}

/** Runs one command's work with a runtime, prints its report, and leaves nothing running. */
export async function inSession<Flags>(
  args: string[],
  flags: Flags & CommonFlags,
  work: (invocation: Invocation<Flags>) => Promise<Report>,
  {
    onFailure = failureReport,
    warn,
    toleratesBadConfig = false,
    isLongLived = false,
    isWorker = false,
  }: {
    onFailure?(failure: Failure): Report;
    /** Prints warnings, for a command that has its own way. */
    warn?(message: string): void;
    toleratesBadConfig?: boolean;
    isLongLived?: boolean;
    isWorker?: boolean;
  } = {},
): Promise<void> {
  const controller = new AbortController();
  // Only once, so that a second Ctrl-C ends the command at once.
  for (const name of SIGNALS)
    process.once(name, () => controller.abort(new SkillcellError("cancelled", "The command was cancelled.")));
  let host: Host | undefined;
  let temporal: Invocation<Flags>["temporal"];
  try {
    const [concurrency, queue] = [flags.concurrency, flags.queue].map((typed) =>
      typed === undefined ? typed : Number(typed),
    );
    host = createHost({ workspace: flags.workspace, config: flags.config, concurrency, queue }, isLongLived);
    host.history.onError = warn ?? ((message) => say(message, "warning"));
    const setup = toleratesBadConfig ? undefined : await host.setup();
    for (const warning of setup?.config.warnings ?? []) {
      if (warn) warn(describeProblem(warning));
      else sayProblem("warning", warning);
    }
    if (flags.temporal !== undefined)
      temporal = await (await import("../transports/temporal/open.js")).openTemporal(host, flags.temporal, isWorker);
    const invocation = {
      host,
      temporal,
      setup: setup as Setup,
      args,
      flags,
      signal: controller.signal,
      get canAsk() {
        return flags.interactive !== false && process.stderr.isTTY === true;
      },
    };
    present(await work(invocation), flags.json);
  } catch (error) {
    present(onFailure(toFailure(error)), flags.json);
  } finally {
    dropEarlyCell();
    await host?.close();
    temporal?.close();
    // Temporal's worker goes on trying to report to a server that is away, and cannot be told to give up.
    if (temporal && isWorker) setTimeout(() => process.exit(), LINGER_MS).unref();
  }
}
