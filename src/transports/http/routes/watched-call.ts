import type { Call } from "../../../runtime/index.js";
import { startCall } from "../../../runtime/index.js";
import type { RouteContext } from "../context.js";
import { eventStream } from "../event-stream.js";

const USAGE_MS = 250;

/** What a call has used so far. */
export interface UsageEvent {
  id: string;
  durationMs: number;
  cpuMs: number;
  peakMemoryKb: number;
  requests: number;
}

function usageOf({ run: { id, cpuMs, peakMemoryKb }, recording: { trail } }: Call): UsageEvent {
  return { id, durationMs: trail.elapsedMs, cpuMs, peakMemoryKb, requests: trail.traffic.requests };
}

/**
 * Runs a call, and streams its events. The first event is a `usage`, which has the run's id, and the last is the
 * `result`.
 */
export function executeWatched(route: RouteContext, call: Call, input: unknown): Response {
  return eventStream(route, async (send) => {
    const sendUsage = () => send("usage", usageOf(call));
    sendUsage();
    const unfollow = call.tree.feed.follow(({ type, data }) => send(type, data));
    const timer = setInterval(sendUsage, USAGE_MS);
    const result = await startCall(call, input);
    clearInterval(timer);
    unfollow();
    sendUsage();
    send("result", result);
  });
}
