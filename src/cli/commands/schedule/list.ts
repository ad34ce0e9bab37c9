import type { Command } from "../../command.js";
import { table } from "../../terminal.js";

export const scheduleList: Command<object> = {
  name: "schedule list",
  summary: "List this workspace's schedules, with their next times.",
  flags: [],
  async run({ host }) {
    const schedules = (await import("../../../runtime/schedule/schedules.js")).listSchedules(host);
    const rows = schedules.flatMap(({ name, skill, cron, timezone, next: [first = "", ...later], last }) => [
      [name, skill, cron, timezone, first, last ? `${last.code ?? last.status} ${last.id}` : ""],
      ...later.map((time) => ["", "", "", "", time, ""]),
    ]);
    const text = table([["NAME", "SKILL", "CRON", "ZONE", "NEXT", "LAST RUN"], ...rows]);
    return { data: { schedules }, text: rows.length > 0 ? text : "This workspace has no schedules." };
  },
};
