import { setTimeout as sleep } from "node:timers/promises";
import { getRun, newestRunId, type RunTree } from "../../../history/queries.js";
import { cancelRun } from "../../../runs/decide.js";
import { type UndoReport, undoSentences } from "../../../workflow/undo-report.js";
import { type Command, type Invocation, TEMPORAL_FLAG, temporalOnly } from "../../command.js";
import { listenersFor } from "../../run/listeners.js";
import { StatusLine } from "../../status-line.js";
import { say } from "../../terminal.js";

const WAIT_MS = 10_000;

type FinalState = Pick<RunTree, "status" | "code" | "error">;

async function cancelHere(invocation: Invocation<object>): Promise<FinalState> {
  const { host, args, signal } = invocation;
  const [id = ""] = args;
  const line = new StatusLine("cancel");
  await cancelRun(host, id, listenersFor(invocation, line)).finally(() => line.stop());
  const now = () => getRun(host.history.settled(), id);
  for (const until = Date.now() + WAIT_MS; now().status === "running" && Date.now() < until && !signal.aborted; )
    await sleep(50);
  return now();
}

async function cancelAnywhere(invocation: Invocation<object>): Promise<FinalState> {
  const temporal = await temporalOnly(invocation);
  if (!temporal) return cancelHere(invocation);
  const result = await (await import("../../temporal-runs.js")).cancel(invocation, temporal);
  return result.ok ? { status: "ok" } : { status: "failed", code: result.error.code, error: result.error };
}

export const runsCancel: Command<object> = {
  name: "runs cancel",
  args: "<id>",
  summary:
    "End a run that is under way in any process of this home, or drop a parked one. A workflow's steps are undone.",
  flags: [TEMPORAL_FLAG],
  async run(invocation) {
    const { host, args } = invocation;
    const id = args[0] === "last" ? newestRunId(host.history.settled()) : (args[0] ?? "");
    const { status, code, error } = await cancelAnywhere({ ...invocation, args: [id] });
    const words =
      status === "running"
        ? "was told to end, and has not ended yet"
        : code === "cancelled"
          ? "is cancelled"
          : `had ended as \`${code ?? status}\``;
    const { undone = [], undoFailed = [] } = (error?.details ?? {}) as Partial<UndoReport>;
    const lines = [`Run ${id} ${words}.`, ...undoSentences({ undone, undoFailed })];
    return { data: { id, status, code, undone, undoFailed }, remarks: () => say(lines.join(" ")) };
  },
};
