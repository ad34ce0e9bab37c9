import { once } from "node:events";
import type { SchedulerEvent } from "../../../schedule/scheduler.js";
import { type Command, TEMPORAL_FLAG } from "../../command.js";
import { oneLine, say } from "../../terminal.js";

export function saySchedulerEvent(event: SchedulerEvent): void {
  const heading = `${new Date().toISOString()} ${event.subject} ${event.type}:`;
  if (!("result" in event)) say(`${heading} ${event.message}`, event.type === "error" ? "warning" : undefined);
  else {
    const { result } = event;
    say(`${heading} ${result.run.id} ${result.ok ? "ok" : oneLine(`${result.error.message} [${result.error.code}]`)}`);
  }
}

export const scheduleRun: Command<object> = {
  name: "schedule run",
  summary: "Fire this workspace's schedules until stopped, with no server.",
  flags: [TEMPORAL_FLAG],
  isLongLived: true,
  async run({ host, signal }) {
    const { startScheduler } = await import("../../../schedule/scheduler.js");
    say(`Firing the schedules of ${host.workspace}. Ctrl-C stops.`);
    const stop = startScheduler(host, "schedule", saySchedulerEvent);
    if (!signal.aborted) await once(signal, "abort");
    stop();
    return { data: { ok: true } };
  },
};
