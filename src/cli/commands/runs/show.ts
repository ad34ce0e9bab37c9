import { getRun } from "../../../history/queries.js";
import { findParked, shownCall } from "../../../storage/parked-table.js";
import { type Command, TEMPORAL_FLAG } from "../../command.js";
import { printData } from "../../terminal.js";
import { parkedText } from "./confirm.js";
import { runText } from "./run-text.js";

export const runsShow: Command<{ asTest?: boolean }> = {
  name: "runs show",
  args: "<id>",
  summary: "Show a run, with the tree of its nested calls and effects. The id `last` is the newest run.",
  flags: [{ usage: "--as-test", help: "Print it as a case for the skill's `tests/` folder." }, TEMPORAL_FLAG],
  async run({ host, args: [id = ""], flags, temporal }) {
    const database = host.history.settled();
    if (temporal && !flags.asTest)
      return (await import("../../temporal-runs.js")).showReport(
        temporal,
        id === "last" ? getRun(database, id).id : id,
      );
    if (flags.asTest) {
      const yaml = (await import("../../../testing/as-test.js")).asTest(database, id);
      return { data: { yaml }, remarks: () => printData(yaml) };
    }
    const run = getRun(database, id);
    const waiting = findParked(database, run.id);
    const parked = waiting && shownCall(waiting);
    const text = [runText(run), ...(parked ? [parkedText(parked)] : [])].join("\n\n");
    return { data: { ...run, changes: run.changes ?? [], parked }, text };
  },
};
