import type { Command } from "../command.js";
import { ACCEPT, FORCE, type InstallFlags, SCOPE_FLAGS, YES } from "../install/flags.js";

export const rollback: Command<InstallFlags> = {
  name: "rollback",
  args: "<skill>",
  summary: "End a skill's canary, or else return to the version that it had before.",
  flags: [...SCOPE_FLAGS, YES, ACCEPT, FORCE],
  async run(invocation) {
    const { outcomeReport, withInstaller } = await import("../install/session.js");
    const { rollback } = await import("../../install/rollback.js");
    const outcome = await withInstaller(invocation, (installer) => rollback(installer, invocation.args[0] ?? ""));
    const { name, version } = outcome.endedCanary ?? {};
    return outcomeReport(
      outcome,
      "Rolled back",
      `Ended the canary of ${name} ${version}. All calls go to the installed version.`,
    );
  },
};
