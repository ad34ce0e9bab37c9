import { setTimeout as sleep } from "node:timers/promises";
import { SkillcellError } from "../contract/errors.js";
import type { Host } from "../runtime/index.js";

/** Something that brings a worker its work. */
export interface WorkSource {
  /** As in messages, such as `NATS at 127.0.0.1:4222`. It holds no credentials. */
  name: string;
  /** Whether work can reach it now. */
  isConnected(): boolean;
  /** Takes no more work. It resolves once all that it had taken has been answered. */
  drain(): Promise<void>;
  /** Told when a drain has run out of time, just before the running calls are cancelled. */
  giveUp?(): void;
  /** How many calls it holds that have not begun. */
  waiting?(): number;
  close(): Promise<void>;
  /** Resolves with the reason, if it stops for good by itself. */
  broken: Promise<SkillcellError>;
}

/** How long the calls that were cut short have for their answers. */
const LAST_ANSWERS_MS = 5000;

/** Lets the work under way end, and cancels what outlasts the timeout. */
export async function drainWorker(host: Host, sources: WorkSource[], timeoutMs: number): Promise<void> {
  const drained = Promise.allSettled(sources.map((source) => source.drain()));
  const waitFor = (ms: number) => Promise.race([drained, sleep(ms, undefined, { ref: false })]);
  await waitFor(timeoutMs);
  for (const source of sources) source.giveUp?.();
  const message = "The worker stopped before this call had ended.";
  for (const call of host.calls.keys()) call.cancellation.cancel(new SkillcellError("unavailable", message));
  await waitFor(LAST_ANSWERS_MS);
  await Promise.all(sources.map((source) => source.close()));
}
