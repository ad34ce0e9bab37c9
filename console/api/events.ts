import { EventSourceParserStream } from "eventsource-parser/stream";
import type { LogEntry, Progress, Result } from "../../src/contract/result.js";
import type { UsageEvent } from "../../src/transports/http/routes/watched-call.js";
import { request, unreachable } from "./client.js";

const MAX_LOGS = 500;
const PAINT_MS = 50;

/** The events that have arrived from a run so far. */
export interface RunEvents {
  logs: LogEntry[];
  logsLeftOut: number;
  progress?: Progress;
  usage?: UsageEvent;
  result?: Result;
}

export const NO_EVENTS: RunEvents = { logs: [], logsLeftOut: 0 };

/**
 * Reads a run's events until its result. It uses `fetch`, because `EventSource` cannot send a token. Updates are
 * batched.
 */
export async function follow(path: string, init: RequestInit, show: (events: RunEvents) => void): Promise<void> {
  const { body } = await request(path, { ...init, headers: { accept: "text/event-stream" } });
  const reader = body?.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream()).getReader();
  const events: RunEvents = { logs: [], logsLeftOut: 0 };
  let timer: number | undefined;
  const paint = () => {
    clearTimeout(timer);
    timer = undefined;
    events.logsLeftOut += events.logs.splice(0, events.logs.length - MAX_LOGS).length;
    show({ ...events, logs: [...events.logs] });
  };
  while (!events.result) {
    const { value } = (await reader?.read().catch(() => undefined)) ?? {};
    if (!value) break;
    if (value.event === "log") events.logs.push(JSON.parse(value.data));
    else Object.assign(events, { [String(value.event)]: JSON.parse(value.data) });
    timer ??= window.setTimeout(paint, PAINT_MS);
  }
  paint();
  if (!events.result) throw unreachable();
}
