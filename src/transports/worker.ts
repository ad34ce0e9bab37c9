import { setTimeout as sleep } from "node:timers/promises";
import { SkillcellError } from "../contract/errors.js";
import type { Host } from "../runtime/index.js";

/** A connection from which `skillcell worker` takes work, such as NATS or Temporal. */
export interface WorkSource {
  /** The name in messages, such as `NATS at 127.0.0.1:4222`. It contains no credentials. */
  name: string;
  /** Whether the connection is up. */
  isConnected(): boolean;
  /** Stops taking work, and resolves once all accepted work has been answered. */
  drain(): Promise<void>;
  /** Called when a drain times out, just before the running calls are cancelled. */
  giveUp?(): void;
  /** How many accepted calls have not started. */
  waiting?(): number;
  close(): Promise<void>;
  /** Resolves with the reason if the source fails permanently. */
  broken: Promise<SkillcellError>;
}

/** How long cancelled calls get to send their results. */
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
