const TICK_MS = 8;

const watchers = new Set<() => void>();
let timer: NodeJS.Timeout | undefined;

function tick(): void {
  for (const watcher of watchers) watcher();
  if (watchers.size > 0) return;
  clearInterval(timer);
  timer = undefined;
}

/** One timer serves all running calls, and keeps the host alive while there are any. The result stops watching. */
export function everyTick(watcher: () => void): () => void {
  watchers.add(watcher);
  timer ??= setInterval(tick, TICK_MS);
  return () => watchers.delete(watcher);
}
