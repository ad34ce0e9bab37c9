import { type Command, TEMPORAL_FLAG } from "../../command.js";

export const scheduleRemove: Command<object> = {
  name: "schedule remove",
  args: "<name>",
  summary: "Remove a schedule. A run that is under way goes on.",
  flags: [TEMPORAL_FLAG],
  async run({ host, args: [name = ""], temporal }) {
    if (temporal)
      await (await import("../../../transports/temporal/client/schedules.js")).removeRemoteSchedule(temporal, name);
    else (await import("../../../schedule/schedules.js")).removeSchedule(host, name);
    return { data: { removed: name }, text: `Removed \`${name}\`.` };
  },
};
