import { SkillcellError } from "../../../contract/errors.js";
import { clip } from "../../../runners/thrown.js";
import { checkNamed, checkUnambiguous, confirmRun, getParked } from "../../../runs/decide.js";
import { findParked, listParked, type shownCall } from "../../../storage/parked-table.js";
import { type Command, type Report, TEMPORAL_FLAG } from "../../command.js";
import { listenersFor } from "../../run/listeners.js";
import { resultReport } from "../../run/report.js";
import { StatusLine } from "../../status-line.js";
import { localTime, say, table } from "../../terminal.js";

function parkedReport(parked: ReturnType<typeof listParked>): Report {
  if (parked.length === 0) return { data: { parked }, remarks: () => say("No run waits for confirmation.") };
  const rows = parked.map(({ id, parkedAt, skill, caller }) => [id, localTime(parkedAt), skill, caller]);
  return { data: { parked }, text: table([["ID", "PARKED", "SKILL", "BY"], ...rows]) };
}

export function parkedText({ skill, input, call, reason }: ReturnType<typeof shownCall>): string {
  const facts = [
    ["Waits on", skill],
    ["Input", clip(JSON.stringify(input), 2000)],
    ["Call", call],
  ];
  return table(reason ? [...facts, ["Because", reason]] : facts);
}

export const runsConfirm: Command<{ yes?: boolean; call?: string }> = {
  name: "runs confirm",
  args: "[id]",
  summary: "Let a parked call run. Without an id, list the calls that wait for a person.",
  flags: [
    { usage: "-y, --yes", help: "Do not show the call and ask first." },
    {
      usage: "--call <id>",
      help: "Confirm only this call, as `runs show` names it. A script needs this after a run's first call.",
    },
    TEMPORAL_FLAG,
  ],
  async run(invocation) {
    const { host, args, flags, signal } = invocation;
    if (args[0] === undefined) {
      const { temporal } = invocation;
      return parkedReport(
        temporal ? await (await import("../../temporal-runs.js")).parkedRuns(temporal) : listParked(host.database),
      );
    }
    const temporal = findParked(host.database, args[0]) || args[0] === "last" ? undefined : invocation.temporal;
    if (temporal) return resultReport(await (await import("../../temporal-runs.js")).confirm(invocation, temporal));
    const parked = getParked(host, args[0]);
    const status = new StatusLine(parked.reference);
    try {
      const listeners = listenersFor(invocation, status);
      checkNamed(parked, flags.call);
      if (flags.call === undefined && (flags.yes || !listeners.confirm)) checkUnambiguous(host, parked, args[0]);
      if (parked.reason && !flags.yes && listeners.confirm) say(parked.reason);
      if (!flags.yes && (await listeners.confirm?.(parked.awaited)) === false)
        throw new SkillcellError("confirmation_required", "The call was not confirmed, and stays parked.");
      return resultReport(await confirmRun(host, parked, { ...listeners, signal }));
    } finally {
      status.stop();
    }
  },
};
