import { SkillcellError, toFailure } from "../../contract/errors.js";
import type { Command } from "../command.js";
import { table } from "../terminal.js";

export const doctor: Command<object> = {
  name: "doctor",
  summary:
    "Check the sandboxes, the home folder, the configuration and what skills require, and say how to fix each fault.",
  flags: [],
  toleratesBadConfig: true,
  async run({ host, signal }) {
    const findings = await (await import("../../doctor/doctor.js")).examineMachine(host, signal);
    const rows = findings.flatMap(({ area, subject, state, message, fix }) => [
      [state, `${area}: ${subject}`, message],
      ...(fix ? [["", "", `fix: ${fix}`]] : []),
    ]);
    const fault = findings.find(({ state }) => state === "fault");
    const code = fault?.area === "configuration" ? "invalid_config" : "unavailable";
    return {
      data: { ok: !fault, findings },
      text: table(rows),
      failure: fault && toFailure(new SkillcellError(code, fault.message)),
    };
  },
};
