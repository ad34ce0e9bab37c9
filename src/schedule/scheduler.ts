import { messageOf } from "../contract/errors.js";
import type { Result } from "../contract/result.js";
import { isProcessAlive, thisProcess } from "../disk/process-identity.js";
import { newId } from "../history/events.js";
import { unseal } from "../history/sealed.js";
import { resumeLeft } from "../runs/resume.js";
import type { Host } from "../runtime/index.js";
import { runSkill } from "../runtime/index.js";
import { type ScheduleRow, ScheduleTable } from "../storage/schedule-table.js";
import { isUnderWay, WorkflowTable } from "../storage/workflow-table.js";
import { planOf } from "./schedules.js";
import { inZone, timetableOf } from "./timetable.js";

/** A time that is older than this when a process sees it was missed. */
const GRACE_MS = 60_000;
/** How soon a new schedule, or a clock that was set, is noticed. */
const LOOK_MS = 500;

export type SchedulerEvent = { subject: string } & (
  | { type: "resumed" | "fired"; result: Result }
  | { type: "skipped" | "fault"; message: string }
);

/** Fires a workspace's schedules. Any number of processes may do so at once, and each time goes to one of them. */
class Scheduler {
  readonly #host: Host;
  readonly #table: ScheduleTable;
  readonly #tell: (event: SchedulerEvent) => void;
  readonly #errors = new Map<string, string>();
  /** A run counts as going from when its resume is asked for, which is before it has been taken up. */
  readonly #resuming = new Set<string | null>();
  /** By the state of the row that it follows from. */
  #due = new Map<string, number>();
  #timer: NodeJS.Timeout | undefined;

  constructor(host: Host, tell: (event: SchedulerEvent) => void) {
    this.#host = host;
    this.#table = new ScheduleTable(host.database, host.workspace);
    this.#tell = tell;
  }

  look(): void {
    const known = this.#due;
    this.#due = new Map();
    this.#guarded("schedules", () => {
      for (const row of this.#table.all()) this.#guarded(row.name, () => this.#consider(row, known));
    });
    const waits = Array.from(this.#due.values(), (due) => due - Date.now());
    this.#timer = setTimeout(() => this.look(), Math.max(1, Math.min(LOOK_MS, ...waits)));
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
    const [now, due] = [Date.now(), known.get(key) ?? next(through)];
    if (due > now) return void this.#due.set(key, due);
    const isMissed = !plan.catchUp && due < now - GRACE_MS && next(now - GRACE_MS) > now;
    const skip = isMissed ? "It was missed." : this.#isGoing(row) ? "The last run is still going." : undefined;
    const runId = newId();
    const isOurs = this.#host.database.transaction(() => {
      if (!this.#table.advance(row, now)) return false;
      if (!skip) this.#table.noteBegun(subject, thisProcess(), runId);
      return true;
    });
    if (!isOurs) return;
    if (skip) this.#tell({ subject, type: "skipped", message: `No run for ${inZone(due, plan.timezone)}. ${skip}` });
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

  #follow(subject: string, type: "resumed" | "fired", running: Promise<Result>): void {
    running.then(
      (result) => this.#tell({ subject, type, result }),
      (error: unknown) => this.#tell({ subject, type: "fault", message: messageOf(error) }),
    );
  }

  /** A workflow that is parked, or was resumed elsewhere, is still going too. */
  #isGoing({ process, last }: ScheduleRow): boolean {
    if (this.#resuming.has(last) || (process !== null && isProcessAlive(process))) return true;
    const run = last === null ? undefined : new WorkflowTable(this.#host.history.settled()).find(last);
    return run !== undefined && (run.state === "waiting" || isUnderWay(run));
  }

  /** A fault that lasts is told once. */
  #guarded(subject: string, work: () => void): void {
    try {
      work();
      this.#errors.delete(subject);
    } catch (error) {
      const message = messageOf(error);
      if (this.#errors.get(subject) !== message) this.#tell({ subject, type: "fault", message });
      this.#errors.set(subject, message);
    }
  }
}

/** Resumes the workflows that this service left, and fires schedules until the host closes or the result is called. */
export function startScheduler(
  host: Host,
  service: NonNullable<Host["service"]>,
  tell: (event: SchedulerEvent) => void,
): () => void {
  host.service = service;
  const scheduler = new Scheduler(host, tell);
  scheduler.resume();
  scheduler.look();
  host.closing.watch(() => scheduler.stop());
  return () => scheduler.stop();
}
