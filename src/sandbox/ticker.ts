import { availableParallelism } from "node:os";

const TICK_MS = 8;
const AWAKE_MS = 0.3;

const watchers = new Set<() => void>();
let timer: NodeJS.Timeout | undefined;
let hasSpareCore: boolean | undefined;

function tick(): void {
  for (const watcher of watchers) watcher();
  if (watchers.size > 0) return;
  clearInterval(timer);
  timer = undefined;
}

/**
 * One timer serves all running calls, and keeps the host alive while there are any. Returns a function that removes the
 * watcher.
 */
export function everyTick(watcher: () => void): () => void {
  watchers.add(watcher);
  timer ??= setInterval(tick, TICK_MS);
  return () => watchers.delete(watcher);
}

/**
 * Waking a core from sleep takes about as long as a short call. So while `watcher` is the only one, the event loop
 * spins for a moment, in case the reply arrives at once.
 */
export function stayAwakeFor(watcher: () => void): void {
  hasSpareCore ??= availableParallelism() > 1;
  const until = performance.now() + AWAKE_MS;
  const poll = () => {
    if (watchers.size === 1 && watchers.has(watcher) && performance.now() < until) setImmediate(poll);
  };
  if (hasSpareCore) poll();
}
