import { formatDuration } from "../../../contract/units.js";
import { listRuns } from "../../../history/queries.js";
import { countOf, readFilter, type TypedFilter } from "../../../history/read-filter.js";
import { type Command, TEMPORAL_FLAG } from "../../command.js";
import { localTime, say, table } from "../../terminal.js";
import { FILTER_FLAGS } from "./filters.js";

export const runsList: Command<TypedFilter & { limit?: string; top?: boolean }> = {
  name: "runs list",
  summary: "List recorded runs, the last to end first.",
  flags: [
    ...FILTER_FLAGS,
    { usage: "--top", help: "Leave nested calls out." },
    { usage: "--limit <count>", help: "How many. By default 50." },
    TEMPORAL_FLAG,
  ],
  async run({ host, flags, temporal }) {
    const [filter, limit] = [{ ...readFilter(flags), top: flags.top }, countOf("--limit", flags.limit ?? "50", 1e6)];
    if (temporal) return (await import("../../temporal-runs.js")).listReport(temporal, filter, limit);
    const { runs } = listRuns(host.history.settled(), filter, limit);
    const rows = runs.map(({ id, startedAt, skill, parent, status, code, durationMs, caller, door }) => [
      id,
      localTime(startedAt),
      parent ? `└ ${skill}` : skill,
      code ?? status,
      status === "interrupted" ? "-" : formatDuration(durationMs),
      caller || door,
    ]);
    if (runs.length === 0) return { data: { runs }, remarks: () => say("No run is recorded that matches.") };
    return { data: { runs }, text: table([["ID", "STARTED", "SKILL", "STATUS", "TOOK", "BY"], ...rows]) };
  },
};
