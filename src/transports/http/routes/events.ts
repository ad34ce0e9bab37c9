import { setTimeout as sleep } from "node:timers/promises";
import { findResult } from "../../../delivery/results.js";
import type { RunTree } from "../../../history/queries.js";
import type { RunningCall } from "../../../runtime/index.js";
import type { RequestContext, RouteContext } from "../context.js";
import { eventStream, type Send } from "../event-stream.js";
import { ownRun } from "./runs.js";

const POLL_MS = 300;

async function followLive({ server }: RequestContext, call: RunningCall, send: Send): Promise<void> {
  const unfollow = call.tree.feed.follow(({ type, data }) => send(type, data));
  const result = await server.host.calls.get(call);
  unfollow();
  send("result", result);
}

function logsOf({ skill, logs = [], calls, startedAt }: RunTree): { at: number; entry: object }[] {
  const own = logs.map(({ atMs, ...entry }) => ({ at: Date.parse(startedAt) + atMs, entry: { skill, ...entry } }));
  return [...own, ...calls.flatMap(logsOf)].sort((a, b) => a.at - b.at);
}

/** Polls the record of a run that has ended, or that runs in another process. */
async function followRecord(context: RequestContext, first: RunTree, send: Send): Promise<void> {
  let run = first;
  for (; run.status === "running" && !context.outgoing.closed; run = ownRun(context, run.id)) await sleep(POLL_MS);
  for (const { entry } of logsOf(run)) send("log", entry);
  const { id, traceId, skill, version, durationMs, cpuMs, peakMemoryKb, status, output, error } = run;
  const recorded = {
    ok: status === "ok",
    ...(status === "ok" ? { output } : { error }),
    run: { id, traceId, skill, version, durationMs, cpuMs, peakMemoryKb },
  };
  send("result", findResult(context.server.host.database, id)?.result ?? recorded);
}

/** Server-sent events: each `log` and `progress` so far and to come, and then one `result`. */
export function eventsRoute(route: RouteContext): Response {
  const { env: context, req } = route;
  const run = ownRun(context, req.param("id") ?? "");
  const live = context.server.host.calls.find(run.id);
  return eventStream(route, (send) =>
    live && !live.parent ? followLive(context, live, send) : followRecord(context, run, send),
  );
}
