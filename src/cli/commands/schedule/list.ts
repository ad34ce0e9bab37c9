import { type Command, TEMPORAL_FLAG } from "../../command.js";
import { table } from "../../terminal.js";

export const scheduleList: Command<object> = {
  name: "schedule list",
  summary: "List this workspace's schedules, with their next times.",
  flags: [TEMPORAL_FLAG],
  async run({ host, temporal }) {
    const schedules = temporal
      ? await (await import("../../../transports/temporal/client/schedules.js")).listRemoteSchedules(temporal)
      : (await import("../../../schedule/schedules.js")).listSchedules(host);
    const rows = schedules.flatMap(({ name, skill, cron, timezone, next: [first = "", ...later], last }) => [
      [name, skill, cron, timezone, first, last ? `${last.code ?? last.status} ${last.id}` : ""],
      ...later.map((time) => ["", "", "", "", time, ""]),
    ]);
    const text = table([["NAME", "SKILL", "CRON", "ZONE", "NEXT", "LAST RUN"], ...rows]);
    return {
      data: { schedules },
      text: rows.length > 0 ? text : `This ${temporal ? "queue" : "workspace"} has no schedules.`,
    };
  },
};
