import { fstatSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Readiness } from "../../inspect/readiness.js";
import type { Command, Report } from "../command.js";
import { present } from "../session.js";
import { fitToTerminal, roomToPrint, sayProblem, table } from "../terminal.js";

const POLL_MS = 1000;

function reportOf(readiness: Readiness): Report {
  const rows = readiness.skills.map(({ name, scope, status, reason = "" }) => [name, scope, status, reason]);
  const remarks = () => {
    for (const problem of readiness.problems) sayProblem("error", problem);
  };
  return { data: readiness, text: fitToTerminal(table([["NAME", "SCOPE", "STATUS", ""], ...rows])), remarks };
}

export const status: Command<{ watch?: boolean }> = {
  name: "status",
  summary: "Show which skills are ready to run, which need approval, and which are untrusted. No skill's code runs.",
  flags: [{ usage: "--watch", help: "Print it again on each change, until Ctrl-C or the end of a piped input." }],
  async run({ host, flags, signal }) {
    const { currentReadiness } = await import("../../inspect/readiness.js");
    if (!flags.watch) return reportOf(await currentReadiness(host));
    // An editor that is killed sends no signal, but its pipe closes.
    const isPiped = fstatSync(0).isFIFO() || fstatSync(0).isSocket();
    if (isPiped) process.stdin.resume().unref();
    let [last, printed]: [Readiness | undefined, string] = [undefined, ""];
    while (!signal.aborted && !(isPiped && process.stdin.readableEnded) && (await roomToPrint())) {
      const now = await currentReadiness(host);
      const text: string = now === last ? printed : JSON.stringify(now);
      if (text !== printed) present(reportOf(now), flags.json);
      [last, printed] = [now, text];
      await Promise.allSettled([sleep(POLL_MS, undefined, { signal })]);
    }
    return { data: undefined };
  },
};
