import { SkillcellError } from "../../../contract/errors.js";
import { confirmRun, getParked } from "../../../runtime/decide.js";
import { listParked } from "../../../runtime/parked.js";
import type { Command, Report } from "../../command.js";
import { listenersFor } from "../../run/listeners.js";
import { resultReport } from "../../run/report.js";
import { StatusLine } from "../../status-line.js";
import { localTime, say, table } from "../../terminal.js";

function parkedReport(parked: ReturnType<typeof listParked>): Report {
  if (parked.length === 0) return { data: { parked }, remarks: () => say("No run waits for confirmation.") };
  const rows = parked.map(({ id, parkedAt, skill, caller }) => [id, localTime(parkedAt), skill, caller]);
  return { data: { parked }, text: table([["ID", "PARKED", "SKILL", "BY"], ...rows]) };
}

export const runsConfirm: Command<{ yes?: boolean }> = {
  name: "runs confirm",
  args: "[id]",
  summary: "Let a parked call run. Without an id, list the calls that wait for a person.",
  flags: [{ usage: "-y, --yes", help: "Do not show the call and ask first." }],
  async run(invocation) {
    const { host, args, flags, signal } = invocation;
    if (args[0] === undefined) return parkedReport(listParked(host.database));
    const parked = getParked(host, args[0]);
    const status = new StatusLine(parked.reference);
    try {
      const listeners = listenersFor(invocation, status);
      if (!flags.yes && (await listeners.confirm?.(parked.awaited)) === false)
        throw new SkillcellError("confirmation_required", "The call was not confirmed, and stays parked.");
      return resultReport(await confirmRun(host, parked, { ...listeners, signal }));
    } finally {
      status.stop();
    }
  },
};
