import { cancelledError, type Failure, fromFailure, SkillcellError, toFailure } from "../contract/errors.js";
import type { Result } from "../contract/result.js";
import { shellWord } from "../contract/shell-word.js";
import { storeResult } from "../delivery/results.js";
import { droppedEntry } from "../history/dropped.js";
import { getRun } from "../history/queries.js";
import { restore } from "../history/redactor.js";
import type { CallOptions, Host } from "../runtime/index.js";
import { createCall, runSkill } from "../runtime/index.js";
import { LiveTable } from "../storage/live-table.js";
import { callIdOf, findParked, listParked, type ParkedCall, storeParked, unpark } from "../storage/parked-table.js";
import { isUnderWay, WorkflowTable } from "../storage/workflow-table.js";
import { removeUploads } from "../transfer/uploads.js";
import { markCancelled, resumeRun } from "./resume.js";

/*
 * This folder acts on runs that have already started, maybe in another process. This file confirms and cancels them,
 * and `resume.ts` continues a workflow from its checkpoints.
 */

function wrongState(host: Host, id: string, wanted: string): SkillcellError {
  const { status, code } = getRun(host.history.settled(), id);
  return new SkillcellError("conflict", `This run is not ${wanted}: its status is \`${code ?? status}\`.`, {
    hint: "`skillcell runs confirm` lists the parked runs. Each waits for 7 days.",
  });
}

export function getParked(host: Host, id: string): ParkedCall {
  const parked = findParked(host.database, id === "last" ? getRun(host.history.settled(), id).id : id);
  if (!parked) throw wrongState(host, id, "waiting for confirmation");
  if (parked.workspace === host.workspace) return parked;
  throw new SkillcellError("usage", "This run was parked in another workspace.", {
    hint: `Add \`--workspace ${shellWord(parked.workspace)}\`.`,
  });
}

/** The error codes that can mean that a skill has changed since the call was parked. */
const CHANGE_CODES = ["integrity", "approval_required", "untrusted", "not_found", "invalid_manifest", "invalid_input"];

/** The error for a confirmation that could mean more than one call. `words` name the run on a command line. */
export function callNotNamed(id: string, skill: string, call: string, words = id): SkillcellError {
  const message = `This confirmation names no call, and may have been meant for another than the waiting call of \`${skill}\`. Nothing was confirmed.`;
  return new SkillcellError("conflict", message, {
    hint: `Check it with \`skillcell runs show ${words}\`. Then pass \`--call ${call}\`, or \`{"call": "${call}"}\` over HTTP.`,
    details: { runId: id, call },
  });
}

/**
 * Refuses a confirmation that neither showed nor named its call, unless only one call can be meant: the first that the run
 * waits on. `typed` is how the run was named. `last` is clear only while no other run waits.
 */
export function checkUnambiguous(host: Host, parked: ParkedCall, typed: string): void {
  const isFirst = !(parked.hasContinued ?? parked.confirmed.length > 0);
  if (isFirst && (typed !== "last" || listParked(host.database).length === 1)) return;
  throw callNotNamed(parked.id, parked.awaited.skill, callIdOf(parked));
}

/** Refuses a confirmation that names a call other than the waiting one. */
export function checkNamed(parked: ParkedCall, call: string | undefined): void {
  if (call === undefined || call === callIdOf(parked)) return;
  throw new SkillcellError("conflict", "This run now waits on another call than that one. Nothing was confirmed.", {
    hint: `\`skillcell runs show ${parked.id}\` shows the call that waits, with its id.`,
  });
}

function continueRun(host: Host, parked: ParkedCall, listeners: CallOptions): Promise<Result> {
  const { id, reference, caller, door, dryRun, idempotencyKey, awaited, deny } = parked;
  const call = callIdOf(parked);
  if (awaited.place) return resumeRun(host, id, listeners, { ...awaited.place, call });
  const input = restore(parked.input, [], parked.hidden);
  if (!unpark(host.database, id, call)) throw new SkillcellError("conflict", "This run no longer waits on that call.");
  const confirmed = [...parked.confirmed, awaited.key];
  const cwd = parked.cwd ?? host.workspace;
  const options = { id, caller, door, dryRun, idempotencyKey, confirmed, deny, cwd, park: true, writeAhead: true };
  return runSkill(host, reference, input, { ...listeners, ...options, uploads: parked.uploads });
}

/**
 * Handles a confirmation that was never used. If a change to a skill is the cause, the run stays parked, and the error
 * says why.
 */
function keepWaiting({ database }: Host, parked: ParkedCall, failure: Failure): Failure {
  const { id, awaited } = parked;
  return database.transaction(() => {
    const next = findParked(database, id);
    if (next) {
      if (next.awaited.skill !== awaited.skill || next.awaited.identity === awaited.identity) return failure;
      const reason = `\`${awaited.skill}\` has changed since the call was shown, so it did not run.`;
      storeParked(database, { ...next, reason });
      return { ...failure, message: `${reason} ${failure.message}` };
    }
    if (!CHANGE_CODES.includes(failure.code)) return failure;
    if (awaited.place) {
      const table = new WorkflowTable(database);
      const row = table.find(id);
      if (!row || row.state === "failed" || isUnderWay(database, row)) return failure;
      table.waitAgain(id, awaited.place);
    }
    storeParked(database, { ...parked, reason: failure.message });
    const details = { ...failure.details, runId: id, call: callIdOf(parked) };
    return { ...failure, message: `${failure.message} The call did not run, and keeps waiting.`, details };
  });
}

/** Runs exactly this parked call, under the run's own id and caller. Every check is made again. */
export async function confirmRun(host: Host, parked: ParkedCall, listeners: CallOptions): Promise<Result> {
  const { caller, awaited, confirmed } = parked;
  // A run that starts again passes its earlier confirmations first, which may have the same key.
  let unused = 1 + confirmed.filter((key) => key === awaited.key).length;
  const onConfirmed = (key: string) => void (key === awaited.key && unused--);
  let result = await continueRun(host, parked, { ...listeners, onConfirmed });
  if (!result.ok && unused > 0 && !host.isClosed)
    result = { ...result, error: keepWaiting(host, parked, result.error) };
  if (!awaited.place) storeResult(host, caller, result);
  if (parked.uploads && !awaited.place && !host.isClosed && !findParked(host.database, parked.id))
    removeUploads(parked.uploads);
  return result;
}

function drop(host: Host, { id, reference, caller, door }: ParkedCall): void {
  const call = createCall(host, reference, { id, caller, door });
  const error = toFailure(new SkillcellError("cancelled", "The call was dropped while it waited for confirmation."));
  const entry = droppedEntry(host.history.settled(), id, error);
  if (entry) host.history.add(entry);
  else call.recording.finish({ error });
  storeResult(host, caller, { ok: false, error, run: { ...call.run, version: entry?.version ?? "" } });
}

/** Drops a parked run, or asks the process that has a running one to cancel it. A workflow that no process has is undone here. */
export async function cancelRun(
  host: Host,
  id: string,
  listeners: CallOptions = {},
): Promise<"dropped" | "cancelling"> {
  const workflow = markCancelled(host, id);
  const own = host.calls.find(id);
  own?.cancellation.cancel(cancelledError());
  if (own || new LiveTable(host.history.settled()).requestCancellation(id) || workflow === "under way")
    return "cancelling";
  if (workflow === "idle") {
    const result = await resumeRun(host, id, listeners);
    if (!result.ok && result.error.details.resumable) throw fromFailure(result.error);
    return "dropped";
  }
  const parked = findParked(host.database, id);
  if (!parked || !unpark(host.database, id)) throw wrongState(host, id, "running or parked");
  drop(host, parked);
  if (parked.uploads) removeUploads(parked.uploads);
  return "dropped";
}
