import { ScheduleAlreadyRunning, ScheduleNotFoundError } from "@temporalio/client";
import { SkillcellError } from "../../../contract/errors.js";
import { formatSize, KB } from "../../../contract/units.js";
import type { Authorized, Call } from "../../../runtime/index.js";
import { nameTaken, type Schedule, type SchedulePlan } from "../../../schedule/schedules.js";
import { inZone } from "../../../schedule/timetable.js";
import { FORMAT, RUN_TYPE, type Start } from "../messages.js";
import { plainMarks } from "../run-redactor.js";
import { checkPortable, startOf } from "./hand-over.js";
import { remoteRun } from "./runs.js";
import type { Temporal } from "./temporal.js";

/* Schedules that Temporal itself fires, so that no process but a worker need be up. */

const TIMES_SHOWN = 3;
/** Temporal copies a schedule's input into each run, and into each history of the schedule itself. */
const MOST_INPUT_BYTES = 256 * KB;

type Note = Omit<SchedulePlan, "input"> & { format: number };

const prefixOf = ({ address }: Temporal): string => `skillcell/${address.taskQueue}/`;

/**
 * Translates a cron pattern. Temporal accepts seconds only together with a year. It also requires both the day of the
 * month and the weekday to match, where cron requires either, so such a pattern becomes two.
 */
function expressionsOf(cron: string): string[] {
  const fields = cron.trim().split(/\s+/);
  if (fields.length < 5) return fields;
  const [second, minute, hour, day = "", month, weekday = ""] = fields.length === 5 ? ["0", ...fields] : fields;
  const expression = (onDay: string, onWeekday: string) =>
    [second, minute, hour, onDay, month, onWeekday, "*"].join(" ");
  const isEither = [day, weekday].every((field) => !/^[*?]/.test(field));
  return isEither ? [expression(day, "*"), expression("*", weekday)] : [expression(day, weekday)];
}

async function describe(temporal: Temporal, id: string, name: string): Promise<Schedule> {
  const { memo, info, action } = await temporal.schedules.getHandle(id).describe();
  const { format, ...plan } = memo as unknown as Note;
  if (format > FORMAT)
    throw new SkillcellError("incompatible", `A newer version of Skillcell made the schedule \`${name}\`.`);
  const next = info.nextActionTimes.slice(0, TIMES_SHOWN).map((time) => inZone(time.getTime(), plan.timezone));
  const lastId = info.recentActions.at(-1)?.action.workflow.workflowId;
  // Temporal may have removed that run since.
  const [found] = await Promise.allSettled([lastId === undefined ? undefined : remoteRun(temporal, lastId)]);
  const last = found.status === "fulfilled" ? found.value : undefined;
  return { name, ...plan, last, input: plainMarks((action.args as [Start])[0].input), next };
}

/** `call` has passed the checks of a schedule. */
export function addRemoteSchedule(
  temporal: Temporal,
  { call, authorized, name, plan }: { call: Call; authorized: Authorized; name: string; plan: SchedulePlan },
  input: unknown,
): Promise<Schedule> {
  checkPortable(call);
  if (Buffer.byteLength(JSON.stringify(input)) > MOST_INPUT_BYTES)
    throw new SkillcellError(
      "invalid_input",
      `A schedule on Temporal takes ${formatSize(MOST_INPUT_BYTES)} of input.`,
      {
        hint: "Let the skill read the rest from a file or a service.",
      },
    );
  const { skill, cron, timezone, catchUp } = plan;
  const scheduleId = prefixOf(temporal) + name;
  const launch = temporal.launch(startOf(call, authorized, input), { skill: call.run.skill, caller: "" });
  return temporal.using(async () => {
    try {
      await temporal.schedules.create({
        scheduleId,
        spec: { cronExpressions: expressionsOf(cron), timezone },
        action: { type: "startWorkflow", workflowType: RUN_TYPE, workflowId: scheduleId, ...launch },
        policies: { overlap: "SKIP", catchupWindow: catchUp ? "365 days" : "1 minute" },
        memo: { format: FORMAT, skill, cron, timezone, catchUp } satisfies Note,
      });
    } catch (error) {
      if (error instanceof TypeError)
        throw new SkillcellError("usage", `Temporal cannot follow \`${cron}\`: ${error.message.replace(/\.$/, "")}.`, {
          hint: "Keep the schedule here, and fire it with `skillcell schedule run --temporal …`.",
        });
      throw error instanceof ScheduleAlreadyRunning ? nameTaken(name) : error;
    }
    return describe(temporal, scheduleId, name);
  });
}

export function listRemoteSchedules(temporal: Temporal): Promise<Schedule[]> {
  const prefix = prefixOf(temporal);
  return temporal.using(async () => {
    const schedules: Schedule[] = [];
    for await (const { scheduleId } of temporal.schedules.list()) {
      if (!scheduleId.startsWith(prefix)) continue;
      try {
        schedules.push(await describe(temporal, scheduleId, scheduleId.slice(prefix.length)));
      } catch (error) {
        // Temporal's list can still show a schedule just after its removal.
        if (!(error instanceof ScheduleNotFoundError)) throw error;
      }
    }
    return schedules.sort((a, b) => a.name.localeCompare(b.name));
  });
}

export function removeRemoteSchedule(temporal: Temporal, name: string): Promise<void> {
  return temporal.using(async () => {
    try {
      await temporal.schedules.getHandle(prefixOf(temporal) + name.normalize("NFC")).delete();
    } catch (error) {
      if (!(error instanceof ScheduleNotFoundError)) throw error;
      throw new SkillcellError("not_found", `Temporal has no schedule named \`${name}\` for this queue.`, {
        hint: `\`skillcell schedule list ${temporal.flag}\` shows them.`,
      });
    }
  });
}
