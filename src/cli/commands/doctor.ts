import { SkillcellError, toFailure } from "../../contract/errors.js";
import type { Command } from "../command.js";
import { table } from "../terminal.js";

export const doctor: Command<object> = {
  name: "doctor",
  summary:
    "Check the sandboxes, the guard, the home folder, the configuration and what skills require, and say how to fix each problem.",
  flags: [],
  toleratesBadConfig: true,
  async run({ host, signal }) {
    const findings = await (await import("../../doctor/doctor.js")).examineMachine(host, signal);
    const rows = findings.flatMap(({ area, subject, state, message, fix }) => [
      [state, `${area}: ${subject}`, message],
      ...(fix ? [["", "", `fix: ${fix}`]] : []),
    ]);
    const problem = findings.find(({ state }) => state === "fault");
    const code = problem?.area === "configuration" ? "invalid_config" : "unavailable";
    return {
      data: { ok: !problem, findings },
      text: table(rows),
      failure: problem && toFailure(new SkillcellError(code, problem.message)),
    };
  },
};
