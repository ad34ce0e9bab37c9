import type { Replayed } from "../../../replay/replay.js";
import type { Command } from "../../command.js";
import { INSPECT_FLAGS, type InspectFlags, inspectPortOf } from "../../run/inspect.js";
import { listenersFor } from "../../run/listeners.js";
import { resultReport } from "../../run/report.js";
import { StatusLine } from "../../status-line.js";
import { say } from "../../terminal.js";

function sayComparison({ of, mode, divergence, notes }: Replayed["replay"]): void {
  const subject = mode === "journal" ? `The replay of ${of}` : `This new run of ${of}`;
  if (!divergence) say(`${subject} gave the recorded result.`);
  else {
    const { at, recorded, replayed } = divergence;
    say(
      `${subject} diverges at ${at === "result" ? "its result" : `request ${at}`}:\n  recorded: ${recorded}\n  now:      ${replayed}`,
    );
  }
  for (const note of notes) say(note, "hint");
}

export const runsReplay: Command<InspectFlags & { current?: boolean; yes?: boolean }> = {
  name: "runs replay",
  args: "<id>",
  summary:
    "Run a recorded call again from its journal, with no outside effect. One without a journal is run anew, if you confirm.",
  flags: [
    { usage: "--current", help: "Run today's code, and show where it first diverges." },
    ...INSPECT_FLAGS,
    { usage: "-y, --yes", help: "Confirm a new run, and approve it for that run." },
  ],
  async run(invocation) {
    const {
      host,
      args: [id = ""],
      flags,
      signal,
      canAsk,
    } = invocation;
    const inspectPort = await inspectPortOf(flags);
    const status = new StatusLine("replay");
    const ask = async (skill: string) =>
      (await import("../../questions.js")).askYesOrNo(
        "This run has no journal. A replay would:",
        [`run today's \`${skill}\` with the same input, and with real effects`],
        "Run it?",
        signal,
      );
    const replayed = await (await import("../../../replay/replay.js"))
      .replay(host, id, {
        current: flags.current,
        yes: flags.yes,
        signal,
        inspectPort,
        ...listenersFor(invocation, status),
        confirmRerun: ({ skill }) => flags.yes === true || (canAsk && status.pausedFor(() => ask(skill))),
      })
      .finally(() => status.stop());
    const report = resultReport(replayed);
    const remarks = () => {
      report.remarks?.();
      sayComparison(replayed.replay);
    };
    return { ...report, remarks };
  },
};
