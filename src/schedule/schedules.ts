import { SkillcellError } from "../contract/errors.js";
import { didYouMean } from "../contract/nearest.js";
import type { RunSummary } from "../contract/record.js";
import { nameProblem } from "../contract/reference.js";
import { hideGranted } from "../durable/run-steps.js";
import { findRun } from "../history/queries.js";
import { seal } from "../history/sealed.js";
import {
  type Authorized,
  type Call,
  type CallOptions,
  checkCall,
  createCall,
  type Host,
  resolveForCheck,
} from "../runtime/index.js";
import { checkFormat, type ScheduleRow, ScheduleTable } from "../storage/schedule-table.js";
import { inZone, timetableOf } from "./timetable.js";

const TIMES_SHOWN = 3;

export interface SchedulePlan {
  skill: string;
  cron: string;
  timezone: string;
  /** Sealed JSON. */
  input: string;
  /** Whether missed times cause one late run. */
  catchUp: boolean;
  /** The folder in which the schedule was added, if that is not the workspace. Relative paths start there. */
  cwd?: string;
}

export interface Schedule extends Omit<SchedulePlan, "input"> {
  name: string;
  input: unknown;
  /** ISO 8601, with the zone's offset. */
  next: string[];
  last?: Pick<RunSummary, "id" | "status" | "code" | "startedAt">;
}

export function planOf(row: ScheduleRow): SchedulePlan {
  checkFormat(row);
  return JSON.parse(row.plan);
}

function describe(host: Host, name: string, plan: SchedulePlan, lastRun: string | null): Schedule {
  const timetable = timetableOf(plan.cron, plan.timezone);
  const next: string[] = [];
  for (let time = timetable(Date.now()); time && next.length < TIMES_SHOWN; time = timetable(time))
    next.push(inZone(time, plan.timezone));
  const run = lastRun ? findRun(host.history.settled(), lastRun) : undefined;
  const last = run && { id: run.id, status: run.status, code: run.code, startedAt: run.startedAt };
  return { name, ...plan, input: JSON.parse(plan.input.replaceAll("<hidden::", "<hidden:")), next, last };
}

/** This workspace's schedules, with their next times. */
export function listSchedules(host: Host): Schedule[] {
  const rows = new ScheduleTable(host.database, host.workspace).all();
  return rows.map((row) => describe(host, row.name, planOf(row), row.last));
}

export function nameTaken(name: string): SkillcellError {
  return new SkillcellError("conflict", `There is already a schedule named \`${name}\`.`, {
    hint: "Give this one its own `--name`, or remove the other.",
  });
}

/** Makes now every check that could stop the later runs, when nobody is watching. Returns the plan and the authorized call. */
export async function planSchedule(
  host: Host,
  wanted: Pick<Schedule, "skill" | "cron" | "input"> & Partial<Pick<Schedule, "name" | "timezone" | "catchUp">>,
  options: Pick<CallOptions, "approve" | "onLog">,
): Promise<{ name: string; plan: SchedulePlan; call: Call; authorized: Authorized }> {
  const { skill: reference, cron, catchUp = false } = wanted;
  const call = createCall(host, reference, options);
  const resolved = await resolveForCheck(call);
  const { resolution, target } = resolved;
  const name = (wanted.name ?? target.name.replace(":", "-")).normalize("NFC");
  const problem = nameProblem(name);
  if (problem) throw new SkillcellError("usage", `\`${name}\` cannot name a schedule: ${problem}.`);
  const timezone =
    wanted.timezone ?? resolution.skill.contract.timezone ?? Intl.DateTimeFormat().resolvedOptions().timeZone;
  if (timetableOf(cron, timezone)(Date.now()) === undefined)
    throw new SkillcellError("usage", `\`${cron}\` names no time that will ever come.`, {
      hint: "Check its day and month.",
    });
  if (target.action.confirm) {
    throw new SkillcellError("confirmation_required", `\`${target.name}\` needs a person to confirm each call.`, {
      hint: "Make it a step of a workflow. Each run then parks until `skillcell runs confirm`.",
    });
  }
  const authorized = await checkCall(call, resolved, { input: wanted.input });
  hideGranted(host.history.redactor, authorized.authority);
  const plan = { skill: reference, cron, timezone, input: seal(wanted.input ?? {}, host.history.redactor), catchUp };
  return { name, plan: host.cwd === host.workspace ? plan : { ...plan, cwd: host.cwd }, call, authorized };
}

export function addSchedule(host: Host, name: string, plan: SchedulePlan): Schedule {
  if (!new ScheduleTable(host.database, host.workspace).add(name, JSON.stringify(plan), Date.now()))
    throw nameTaken(name);
  return describe(host, name, plan, null);
}

/** A run in progress is not stopped. */
export function removeSchedule(host: Host, name: string): void {
  const table = new ScheduleTable(host.database, host.workspace);
  if (table.remove(name.normalize("NFC"))) return;
  const names = table.all().map((row) => row.name);
  throw new SkillcellError("not_found", `This workspace has no schedule named \`${name}\`.`, {
    hint: didYouMean(name, names) ?? "`skillcell schedule list` shows them.",
  });
}
