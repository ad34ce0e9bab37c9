import { SkillcellError } from "../../../contract/errors.js";
import { type Command, TEMPORAL_FLAG, typedReference } from "../../command.js";
import { InputReader } from "../../run/input-reader.js";
import { listenersFor } from "../../run/listeners.js";
import { StatusLine } from "../../status-line.js";
import { say } from "../../terminal.js";

interface Flags {
  cron?: string;
  input?: string;
  timezone?: string;
  name?: string;
  catchUp?: boolean;
  yes?: boolean;
}

export const scheduleAdd: Command<Flags> = {
  name: "schedule add",
  args: "<skill>",
  summary: "Run a skill at set times, in this workspace, while `serve` or `schedule run` is up.",
  flags: [
    { usage: "--cron <pattern>", help: "Five fields, or six with the seconds first." },
    { usage: "--input <json>", help: "The input as JSON, as `@file.json`, or as `-` for standard input." },
    { usage: "--timezone <zone>", help: "By default the manifest's `timezone`, or else this machine's." },
    { usage: "--name <name>", help: "By default, the skill's name." },
    { usage: "--catch-up", help: "After times were missed, run once, late." },
    { usage: "-y, --yes", help: "Approve the skill in this workspace." },
    TEMPORAL_FLAG,
  ],
  async run(invocation) {
    const { host, args, flags, signal, temporal } = invocation;
    const { cron, name, timezone, catchUp } = flags;
    if (cron === undefined)
      throw new SkillcellError("usage", "A schedule needs `--cron`.", {
        hint: 'For example `--cron "0 9 * * MON-FRI"`.',
      });
    const input = flags.input === undefined ? {} : await new InputReader(host, signal).json(flags.input);
    const skill = typedReference(args[0] ?? "", host);
    const status = new StatusLine(skill);
    const { approve, onLog } = listenersFor({ ...invocation, flags: {}, canAsk: invocation.canAsk }, status);
    const { addSchedule, planSchedule } = await import("../../../schedule/schedules.js");
    const options = { approve: flags.yes ? async () => true : approve, onLog };
    const planned = await planSchedule(host, { skill, cron, input, name, timezone, catchUp }, options).finally(() =>
      status.stop(),
    );
    const schedule = temporal
      ? await (await import("../../../transports/temporal/client/schedules.js")).addRemoteSchedule(
          temporal,
          planned,
          input,
        )
      : addSchedule(host, planned.name, planned.plan);
    const needed = temporal
      ? `\`skillcell worker ${temporal.flag}\` is up`
      : "`skillcell serve` or `skillcell schedule run` is up here";
    return {
      data: { schedule },
      text: `Added \`${schedule.name}\`. Its first time is ${schedule.next[0]} (${schedule.timezone}).`,
      remarks: () => say(`It fires while ${needed}.`, "hint"),
    };
  },
};
