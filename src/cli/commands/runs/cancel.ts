import { setTimeout as sleep } from "node:timers/promises";
import { getRun } from "../../../history/queries.js";
import { cancelRun } from "../../../runtime/decide.js";
import type { Command } from "../../command.js";
import { say } from "../../terminal.js";

const WAIT_MS = 10_000;

export const runsCancel: Command<object> = {
  name: "runs cancel",
  args: "<id>",
  summary: "End a run that is under way in any process of this home, or drop a parked one.",
  flags: [],
  async run({ host, args: [id = ""], signal }) {
    cancelRun(host, id);
    const now = () => getRun(host.history.settled(), id);
    for (const until = Date.now() + WAIT_MS; now().status === "running" && Date.now() < until && !signal.aborted; )
      await sleep(50);
    const { status, code } = now();
    const words =
      status === "running"
        ? "was told to end, and has not ended yet"
        : code === "cancelled"
          ? "is cancelled"
          : `had ended as \`${code ?? status}\``;
    return { data: { id, status, code }, remarks: () => say(`Run ${id} ${words}.`) };
  },
};
