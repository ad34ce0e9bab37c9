import { SkillcellError } from "../contract/errors.js";
import type { Result } from "../contract/result.js";
import { shellWord } from "../contract/shell-word.js";
import { storeResult } from "../delivery/results.js";
import type { RunStart } from "../durable/durable-run.js";
import { DurableRun, START_SCOPE } from "../durable/durable-run.js";
import { getRun } from "../history/queries.js";
import { unseal } from "../history/sealed.js";
import type { CallOptions, Host } from "../runtime/index.js";
import { runSkill } from "../runtime/index.js";
import { type AwaitedConfirmation, unpark } from "../storage/parked-table.js";
import { isUnderWay, type RunRow, WorkflowTable } from "../storage/workflow-table.js";

/** The caller, the transport and all other options stay as they were when the run began. */
type ResumeOptions = Pick<
  CallOptions,
  "signal" | "yes" | "approve" | "confirm" | "onLog" | "onProgress" | "onSteps" | "onConfirmed"
>;

/** The parked call that a person has confirmed: its id, and the checkpoint to write for the confirmation. */
type ConfirmedCall = NonNullable<AwaitedConfirmation["place"]> & { call: string };

function conflict(message: string, hint = ""): SkillcellError {
  return new SkillcellError("conflict", message, { hint });
}

function getDurable(host: Host, id: string): RunRow {
  const database = host.history.settled();
  const row = new WorkflowTable(database).find(id === "last" ? getRun(database, id).id : id);
  if (row) return row;
  const { kind, parent, status, code } = getRun(host.database, id);
  if (parent) throw conflict("This call is a part of another run.", `That run is \`${parent}\`.`);
  if (kind !== "workflow")
    throw conflict("Only a workflow's run can be resumed.", "`runs replay` runs any call again.");
  const fate = status === "ok" ? "has succeeded" : code === "cancelled" ? "was cancelled" : "has no checkpoints";
  throw conflict(`This run ${fate}, so there is nothing to resume.`, "Start a new run.");
}

function checkSurroundings(host: Host, row: RunRow, start: RunStart, config: string): void {
  if (row.workspace !== host.workspace) {
    const hint = `Add \`--workspace ${shellWord(row.workspace)}\`.`;
    throw new SkillcellError("usage", "This run began in another workspace.", { hint });
  }
  if (start.engine && start.engine !== host.engine?.flag)
    throw new SkillcellError("usage", "This run's steps are on other machines.", { hint: `Add \`${start.engine}\`.` });
  if (start.config !== config) {
    const hint = `Add \`--config ${shellWord(start.config)}\`.`;
    throw new SkillcellError("usage", "This run began under another configuration file.", { hint });
  }
}

/** The first stored format named a skill's install path `seat`. */
function upgradeStart({ skill: { installation } }: RunStart): void {
  if (installation && "seat" in installation) installation.installPath = String(installation.seat);
}

/** Takes over a run. The transaction ensures that only one process succeeds. */
function claim(host: Host, id: string, config: string, yes: ConfirmedCall | undefined): DurableRun {
  const table = new WorkflowTable(host.database);
  return host.database.transaction(() => {
    const row = table.find(id);
    if (!row) throw conflict("This run has just ended.");
    if (isUnderWay(host.database, row))
      throw conflict("This run is under way in another process.", "`runs cancel` stops it.");
    const start = unseal<RunStart>(table.checkpoints(id, START_SCOPE)[0]?.value ?? "", host.history.redactor);
    upgradeStart(start);
    checkSurroundings(host, row, start, config);
    if (!unpark(host.database, id, yes?.call) && yes) throw conflict("This run no longer waits on that call.");
    if (yes) table.checkpoint(id, yes.scope, yes.unit, yes.name, "true");
    const taken = { ...row, epoch: row.epoch + (row.state === "failed" ? 1 : 0), service: host.service ?? row.service };
    table.update({ ...taken, state: "running" });
    return new DurableRun(host, taken, start, table.scopes(id));
  });
}

/**
 * Continues a run under its own id, after a crash, a failure or a wait. `confirmed` is the parked call that a person
 * has confirmed. Rejects if the run cannot be resumed.
 */
export async function resumeRun(
  host: Host,
  id: string,
  options: ResumeOptions = {},
  confirmed?: ConfirmedCall,
): Promise<Result> {
  const { config } = await host.setup();
  host.closing.throwIfCancelled();
  const resume = claim(host, getDurable(host, id).id, config.file, confirmed);
  const { reference, input, options: first, cwd = host.workspace } = resume.start;
  const { signal, yes, approve, confirm, onLog, onProgress, onSteps, onConfirmed } = options;
  const given = { signal, approve, confirm, onLog, onProgress, onSteps, onConfirmed, yes: yes || first.yes };
  const result = await runSkill(host, reference, input, { ...first, ...given, cwd, id: resume.id, resume });
  const mayBePolled = first.door === "http" || first.door === "mcp";
  if (mayBePolled && !host.isClosed) storeResult(host, first.caller ?? "", result);
  return result;
}

/** Marks a durable run as cancelled, for the process that has it or next resumes it. Returns `undefined` for any other id. */
export function markCancelled({ database }: Host, id: string): "under way" | "idle" | undefined {
  const table = new WorkflowTable(database);
  return database.transaction(() => {
    const row = table.find(id);
    if (!row || row.state === "failed") return undefined;
    table.askToCancel(id);
    return isUnderWay(database, row) ? "under way" : "idle";
  });
}

/** Resumes the unfinished runs that this host's service left in this workspace. */
export function resumeLeft(host: Host, options: ResumeOptions = {}): { id: string; result: Promise<Result> }[] {
  return new WorkflowTable(host.history.settled())
    .unfinished(host.workspace)
    .filter((row) => row.service === host.service && row.state !== "waiting" && !isUnderWay(host.database, row))
    .map(({ id }) => ({ id, result: resumeRun(host, id, options) }));
}
