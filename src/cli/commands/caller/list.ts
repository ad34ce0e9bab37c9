import { callersWithUse } from "../../../callers/quota.js";
import { formatDuration } from "../../../contract/units.js";
import type { Command } from "../../command.js";
import { say, table } from "../../terminal.js";

export const callerList: Command<object> = {
  name: "caller list",
  summary: "List the callers, with what each has used of today's quotas.",
  flags: [],
  async run({ host: { database } }) {
    const callers = callersWithUse(database);
    if (callers.length === 0)
      return { data: { callers }, remarks: () => say("There is none. `skillcell caller add <name>` makes one.") };
    const share = (used: number, quota?: number) => (quota === undefined ? "no limit" : `${used} of ${quota}`);
    const rows = callers.map(({ name, revokedAt, skills, rate, today, dailyCalls, dailyCost }) => [
      name,
      revokedAt ? "revoked" : "active",
      skills.join(", "),
      rate ? `${rate.calls}/${formatDuration(rate.perMs)}` : "no limit",
      share(today.calls, dailyCalls),
      share(today.cost, dailyCost),
    ]);
    return {
      data: { callers },
      text: table([["NAME", "STATE", "SKILLS", "RATE", "CALLS TODAY", "COST TODAY"], ...rows]),
    };
  },
};
