import { Cron } from "croner";
import { messageOf, SkillcellError } from "../contract/errors.js";
import { TIMEZONE_HINT, timezoneProblem } from "../contract/timezone.js";

const CRON_HINT = 'Give five fields, or six with the seconds first, in quotes: `"0 9 * * MON-FRI"`.';

/** Returns the first scheduled time after the given one, if there is any. */
type Timetable = (after: number) => number | undefined;

export function timetableOf(pattern: string, timezone: string): Timetable {
  const problem = timezoneProblem(timezone);
  if (problem) throw new SkillcellError("usage", problem, { hint: TIMEZONE_HINT });
  const refuse = (reason: string) =>
    new SkillcellError("usage", `\`${pattern}\` is not a cron pattern: ${reason}.`, { hint: CRON_HINT });
  const fields = pattern.trim().split(/\s+/).length;
  if (pattern.includes(":")) throw refuse("it has a `:`");
  if (fields !== 5 && fields !== 6 && !/^@\w+$/.test(pattern.trim()))
    throw refuse(`it has ${fields} field${fields === 1 ? "" : "s"}`);
  try {
    const cron = new Cron(pattern.trim(), { timezone, sloppyRanges: true, fixedTimeRule: "no-wildcard" });
    return (after) => cron.nextRun(new Date(after))?.getTime();
  } catch (error) {
    throw refuse(messageOf(error).replace(/^CronPattern: |\.$/g, ""));
  }
}

/** ISO 8601, with the offset that the zone has at that time. */
export function inZone(time: number, timeZone: string): string {
  const format = new Intl.DateTimeFormat("sv-SE", { timeZone, dateStyle: "short", timeStyle: "medium" });
  const local = format.format(time).replace(" ", "T");
  const minutes = Math.round((Date.parse(`${local}Z`) - time) / 60e3);
  return `${local}${minutes < 0 ? "-" : "+"}${new Date(Math.abs(minutes) * 60e3).toISOString().slice(11, 16)}`;
}
