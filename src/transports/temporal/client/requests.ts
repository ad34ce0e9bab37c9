import { SkillcellError } from "../../../contract/errors.js";
import { ANSWER_SIGNAL, VIEW_QUERY, type View } from "../messages.js";
import { plainMarks } from "../run-redactor.js";
import { checked } from "./outcome.js";
import type { Temporal } from "./temporal.js";

const REQUEST_MS = 10_000;

/** Adds a deadline to a request, which would otherwise hang while the server or every worker is down. */
export function withRequestDeadline<Value>(temporal: Temporal, work: () => Promise<Value>): Promise<Value> {
  return temporal.using((client) => client.withDeadline(Date.now() + REQUEST_MS, work));
}

/** Queries a run's steps and logs. Only a worker can answer the query. */
export async function viewOf(temporal: Temporal, id: string, logsSeen = 0): Promise<View> {
  const handle = temporal.client.workflow.getHandle(id);
  return plainMarks(
    checked(await withRequestDeadline(temporal, () => handle.query<View, [number]>(VIEW_QUERY, logsSeen))),
  );
}

/** Cancelling a run that has ended changes nothing. */
export async function cancelRun(temporal: Temporal, id: string): Promise<void> {
  const request = { namespace: temporal.address.namespace, workflowExecution: { workflowId: id } };
  await withRequestDeadline(temporal, () => temporal.client.workflowService.requestCancelWorkflowExecution(request));
}

export async function answerQuestion(
  temporal: Temporal,
  id: string,
  question: string,
  isConfirmed: boolean,
): Promise<void> {
  try {
    await withRequestDeadline(temporal, () =>
      temporal.client.workflow.getHandle(id).signal(ANSWER_SIGNAL, question, isConfirmed),
    );
  } catch (error) {
    // The run has ended meanwhile, which whoever follows it will see.
    if (!(error instanceof SkillcellError && error.code === "not_found")) throw error;
  }
}
