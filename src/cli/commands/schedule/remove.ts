import type { Command } from "../../command.js";

export const scheduleRemove: Command<object> = {
  name: "schedule remove",
  args: "<name>",
  summary: "Remove a schedule. A run that is under way goes on.",
  flags: [],
  async run({ host, args: [name = ""] }) {
    (await import("../../../runtime/schedule/schedules.js")).removeSchedule(host, name);
    return { data: { removed: name }, text: `Removed \`${name}\`.` };
  },
};
