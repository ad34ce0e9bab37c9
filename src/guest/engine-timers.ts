/* The engine's own timers, under the wrappers in `globals.ts`. A call's timers are cleared when it ends. */

/** Each running timer's handle, with the function that clears it. */
export const runningTimers = new Map<unknown, (handle: unknown) => void>();

/** Wraps Deno's version of a global function. The lookup waits for the first call, because it loads a part of Deno. */
export function original(name: string): (...args: unknown[]) => unknown {
  const { get, value } = Object.getOwnPropertyDescriptor(globalThis, name) ?? {};
  return (...args) => (get?.call(globalThis) ?? value)(...args);
}

const [set, clear] = [original("setTimeout"), original("clearTimeout")];

/** Runs `work` on a timer that the journal does not see. Returns a function that cancels it. */
export function later(work: () => void, ms: number): () => void {
  const cancel = () => {
    runningTimers.delete(handle);
    clear(handle);
  };
  const handle = set(() => {
    cancel();
    work();
  }, ms);
  runningTimers.set(handle, cancel);
  return cancel;
}

export function clearTimers(): void {
  for (const [handle, stop] of runningTimers) stop(handle);
  runningTimers.clear();
}
