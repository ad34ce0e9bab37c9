import { ApplicationFailure, WorkflowFailedError } from "@temporalio/client";
import { messageOf, SkillcellError, toFailure } from "../../../contract/errors.js";
import { FORMAT, type Memo, RUN_TYPE, type RunOutcome, type View } from "../messages.js";
import type { Temporal } from "./temporal.js";

export const NO_VIEW: View = { format: FORMAT, steps: [], logs: { count: 0, recent: [] } };

export function checked<Given extends View>(view: Given): Given {
  if (view.format <= FORMAT) return view;
  throw new SkillcellError("incompatible", "A newer version of Skillcell has this run.", {
    hint: "Upgrade Skillcell.",
  });
}

/**
 * Describes a run. Other workflows in the namespace are reported as not found, so that Skillcell never shows or ends
 * them.
 */
export async function describeRun(temporal: Temporal, id: string) {
  const description = await temporal.using(({ workflow }) => workflow.getHandle(id).describe());
  if (description.type === RUN_TYPE && description.taskQueue === temporal.address.taskQueue) return description;
  throw new SkillcellError(
    "not_found",
    `\`${id}\` is not a run of Skillcell on the queue \`${temporal.address.taskQueue}\`.`,
  );
}

/** Waits for a run's end. */
export function outcomeOf(temporal: Temporal, id: string): Promise<RunOutcome> {
  return temporal.using(async ({ workflow }) => {
    try {
      return checked((await workflow.getHandle(id).result()) as RunOutcome);
    } catch (error) {
      if (!(error instanceof WorkflowFailedError)) throw error;
      const [ending] = (error.cause instanceof ApplicationFailure && error.cause.details) || [];
      if (ending) return checked(ending as RunOutcome);
      const message = `Temporal ended the run, and nothing was undone: ${messageOf(error.cause ?? error)}`;
      return { ...NO_VIEW, error: toFailure(new SkillcellError("cancelled", message)) };
    }
  });
}

/**
 * Restarts a failed run, and reuses its finished steps. With `epoch`, it does nothing if that resumption has already
 * run.
 */
export async function resumeFailed(temporal: Temporal, id: string, epoch?: number): Promise<void> {
  const { status, memo } = await describeRun(temporal, id);
  if (status.name !== "FAILED") return;
  const ending = await outcomeOf(temporal, id);
  const again = "error" in ending ? ending.again : undefined;
  if (!again || again.epoch > (epoch ?? again.epoch)) return;
  const { skill, caller } = memo as unknown as Memo;
  await temporal.start(id, again, { skill, caller });
}
