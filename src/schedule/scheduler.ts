import { messageOf } from "../contract/errors.js";
import type { Result } from "../contract/result.js";
import { newId } from "../history/events.js";
import { unseal } from "../history/sealed.js";
import { resumeLeft } from "../runs/resume.js";
import type { Host } from "../runtime/index.js";
import { runSkill } from "../runtime/index.js";
import { type ScheduleRow, ScheduleTable } from "../storage/schedule-table.js";
import { isUnderWay, WorkflowTable } from "../storage/workflow-table.js";
import { planOf } from "./schedules.js";
import { SteadyClock } from "./steady-clock.js";
import { inZone, timetableOf } from "./timetable.js";

/*
 * `schedules.ts` checks and stores schedules, and `timetable.ts` computes their times from cron patterns. The scheduler
 * polls the stored schedules, and claims each due time in the database before it starts the run.
 */

/** A due time counts as missed if it is older than this when a process first sees it. */
const GRACE_MS = 60_000;
/** The longest wait between polls, which bounds how late a new schedule or a clock change is noticed. */
const POLL_MS = 500;
/** A clock that goes back by less than this fires no time twice. One that goes back further was wrong before. */
const SET_BACK_MS = 3600e3;

export type SchedulerEvent = { subject: string } & (
  | { type: "resumed" | "fired"; result: Result }
  | { type: "skipped" | "error"; message: string }
);

/** Fires a workspace's schedules. Any number of processes may do so at once, and each time goes to one of them. */
class Scheduler {
  readonly #host: Host;
  readonly #table: ScheduleTable;
  readonly #report: (event: SchedulerEvent) => void;
  readonly #clock = new SteadyClock();
  readonly #errors = new Map<string, string>();
  /** Runs whose resume has been requested. They count as running even before the database shows that. */
  readonly #resuming = new Set<string | null>();
  /** Each schedule's next due time, keyed by the values that it was computed from. */
  #due = new Map<string, number>();
  #timer: NodeJS.Timeout | undefined;

  constructor(host: Host, report: (event: SchedulerEvent) => void) {
    this.#host = host;
    this.#table = new ScheduleTable(host.database, host.workspace);
    this.#report = report;
  }

  poll(): void {
    const known = this.#due;
    this.#due = new Map();
    this.#guarded("schedules", () => {
      for (const row of this.#table.all()) this.#guarded(row.name, () => this.#consider(row, known));
    });
    const waits = Array.from(this.#due.values(), (due) => due - this.#clock.now());
    this.#timer = setTimeout(() => this.poll(), Math.max(1, Math.min(POLL_MS, ...waits)));
  }

  resume(): void {
    for (const { id, result } of resumeLeft(this.#host)) {
      this.#resuming.add(id);
      this.#follow(
        id,
        "resumed",
        result.finally(() => this.#resuming.delete(id)),
      );
    }
  }

  stop(): void {
    clearTimeout(this.#timer);
  }

  #consider(row: ScheduleRow, known: Map<string, number>): void {
    const plan = planOf(row);
    const { name: subject, through } = row;
    const next = (after: number) => timetableOf(plan.cron, plan.timezone)(after) ?? Number.POSITIVE_INFINITY;
    const key = `${through} ${plan.timezone} ${plan.cron}`;
    const [now, due] = [this.#clock.now(), known.get(key) ?? next(through)];
    if (through > now + SET_BACK_MS) return void this.#rewind(row, now, plan.timezone);
    if (due > now) return void this.#due.set(key, due);
    const isMissed = !plan.catchUp && due < now - GRACE_MS && next(now - GRACE_MS) > now;
    const skip = isMissed ? "It was missed." : this.#isGoing(row) ? "The last run is still going." : undefined;
    const runId = newId();
    const isOurs = this.#host.database.transaction(() => {
      if (!this.#table.advance(row, now)) return false;
      if (!skip) this.#table.noteBegun(subject, this.#host.database.owner(), runId);
      return true;
    });
    if (!isOurs) return;
    if (skip) this.#report({ subject, type: "skipped", message: `No run for ${inZone(due, plan.timezone)}. ${skip}` });
    else {
      const fire = async () =>
        runSkill(this.#host, plan.skill, unseal(plan.input, this.#host.history.redactor), {
          door: "schedule",
          id: runId,
          cwd: plan.cwd ?? this.#host.workspace,
        });
      const noteEnded = () => this.#host.isClosed || this.#guarded(subject, () => this.#table.noteEnded(runId));
      this.#follow(subject, "fired", fire().finally(noteEnded));
    }
  }

  #rewind(row: ScheduleRow, now: number, timezone: string): void {
    const message = `The clock has gone back from ${inZone(row.through, timezone)}. The schedule goes on from now.`;
    if (this.#table.advance(row, now)) this.#report({ subject: row.name, type: "skipped", message });
  }

  #follow(subject: string, type: "resumed" | "fired", running: Promise<Result>): void {
    running.then(
      (result) => this.#report({ subject, type, result }),
      (error: unknown) => this.#report({ subject, type: "error", message: messageOf(error) }),
    );
  }

  /** A workflow that is parked, or was resumed elsewhere, is still going too. */
  #isGoing({ process, last }: ScheduleRow): boolean {
    const { database } = this.#host;
    if (this.#resuming.has(last) || (process !== null && database.presence.isAlive(process))) return true;
    const run = last === null ? undefined : new WorkflowTable(this.#host.history.settled()).find(last);
    return run !== undefined && (run.state === "waiting" || isUnderWay(database, run));
  }

  /** Reports an error from `work`, but only once for as long as the same error repeats. */
  #guarded(subject: string, work: () => void): void {
    try {
      work();
      this.#errors.delete(subject);
    } catch (error) {
      const message = messageOf(error);
      if (this.#errors.get(subject) !== message) this.#report({ subject, type: "error", message });
      this.#errors.set(subject, message);
    }
  }
}

/** Resumes the workflows that this service left, and fires schedules until the host closes. Returns a function that stops it. */
export function startScheduler(
  host: Host,
  service: NonNullable<Host["service"]>,
  report: (event: SchedulerEvent) => void,
): () => void {
  host.service = service;
  const scheduler = new Scheduler(host, report);
  scheduler.resume();
  scheduler.poll();
  host.closing.watch(() => scheduler.stop());
  return () => scheduler.stop();
}
