import { fromFailure, SkillcellError, toFailure } from "../contract/errors.js";
import type { Result } from "../contract/result.js";
import { shellWord } from "../contract/shell-word.js";
import { getRun } from "../history/queries.js";
import { restore } from "../history/redactor.js";
import { Call } from "./call.js";
import { runSkill } from "./call-path.js";
import { keepResult } from "./delivery/results.js";
import type { Host } from "./host.js";
import type { CallOptions } from "./options.js";
import { findParked, type Parked, unpark } from "./parked.js";
import { cancelledError, requestCancellation } from "./running.js";
import { markCancelled, resumeRun } from "./workflow/resume.js";

/* What a person decides about a run that somebody else started. */

function wrongState(host: Host, id: string, wanted: string): SkillcellError {
  const { status, code } = getRun(host.history.settled(), id);
  return new SkillcellError("conflict", `This run is not ${wanted}: its status is \`${code ?? status}\`.`, {
    hint: "`skillcell runs confirm` lists the parked runs. Each waits for 7 days.",
  });
}

export function getParked(host: Host, id: string): Parked {
  const parked = findParked(host.database, id === "last" ? getRun(host.history.settled(), id).id : id);
  if (!parked) throw wrongState(host, id, "waiting for confirmation");
  if (parked.workspace === host.workspace) return parked;
  throw new SkillcellError("usage", "This run was parked in another workspace.", {
    hint: `Add \`--workspace ${shellWord(parked.workspace)}\`.`,
  });
}

/** Runs a parked call under its own id and caller, with every check made anew. A skill that has changed is parked again. */
export async function confirmRun(host: Host, parked: Parked, listeners: CallOptions): Promise<Result> {
  const { id, reference, caller, door, dryRun, idempotencyKey, awaited } = parked;
  if (awaited.place) return resumeRun(host, id, listeners, awaited.place);
  const input = restore(parked.input, [], parked.hidden);
  if (!unpark(host.database, id)) throw wrongState(host, id, "waiting for confirmation");
  const confirmed = [...parked.confirmed, awaited.key];
  const options = { ...listeners, id, caller, door, dryRun, idempotencyKey, confirmed, park: true, writeAhead: true };
  const result = await runSkill(host, reference, input, {
    ...options,
    deny: parked.deny,
    cwd: parked.cwd ?? parked.workspace,
  });
  keepResult(host, caller, result);
  return result;
}

function drop(host: Host, { id, reference, caller, door }: Parked): void {
  const call = new Call(host, reference, { id, caller, door });
  const error = toFailure(new SkillcellError("cancelled", "The call was dropped while it waited for confirmation."));
  call.recording.finish({ error });
  keepResult(host, caller, { ok: false, error, run: call.run });
}

/** Drops a parked run, or has a running one ended by whichever process has it. A workflow that none has is undone here. */
export async function cancelRun(
  host: Host,
  id: string,
  listeners: CallOptions = {},
): Promise<"dropped" | "cancelling"> {
  const workflow = markCancelled(host, id);
  const own = host.calls.find(id);
  own?.cancellation.cancel(cancelledError());
  if (own || requestCancellation(host.history.settled(), id) || workflow === "under way") return "cancelling";
  if (workflow === "idle") {
    const result = await resumeRun(host, id, listeners);
    if (!result.ok && result.error.details.resumable) throw fromFailure(result.error);
    return "dropped";
  }
  const parked = findParked(host.database, id);
  if (!parked || !unpark(host.database, id)) throw wrongState(host, id, "running or parked");
  drop(host, parked);
  return "dropped";
}
