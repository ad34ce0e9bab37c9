import { type Command, TEMPORAL_FLAG, temporalOnly } from "../../command.js";
import { listenersFor } from "../../run/listeners.js";
import { resultReport } from "../../run/report.js";
import { StatusLine } from "../../status-line.js";

export const runsResume: Command<{ yes?: boolean }> = {
  name: "runs resume",
  args: "<id>",
  summary: "Continue a workflow's run after a crash or a failure. Its finished steps do not run again.",
  flags: [{ usage: "-y, --yes", help: "Approve what its skills ask for, for this run." }, TEMPORAL_FLAG],
  async run(invocation) {
    const { host, args, flags, signal } = invocation;
    const temporal = await temporalOnly(invocation);
    if (temporal) return resultReport(await (await import("../../temporal-runs.js")).resume(invocation, temporal));
    const { resumeRun } = await import("../../../runs/resume.js");
    const status = new StatusLine("resume");
    const options = { ...listenersFor(invocation, status), yes: flags.yes, signal };
    return resultReport(await resumeRun(host, args[0] ?? "", options).finally(() => status.stop()));
  },
};
