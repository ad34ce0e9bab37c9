import { GuestCall } from "./call.js";
import { context, log } from "./context.js";
import { original, runningTimers } from "./engine-timers.js";
import { fetch } from "./fetch.js";
import { CallReadings } from "./readings.js";
import { onTimer, onTimerCleared, onTimerSet } from "./unawaited.js";

type Print = (text: string, level: number) => void;

const decoder = new TextDecoder();

function define(holder: object, name: string, value: unknown): void {
  Object.defineProperty(holder, name, { value, writable: true, configurable: true });
}

/** Gives a new timer its place in the call's journal. Returns what the engine's timer runs, and what takes that place back. */
function inOrder<Args extends unknown[]>(fire: (...args: Args) => void): [(...args: Args) => void, () => void] {
  const readings = CallReadings.current;
  const timer = readings?.order.addTimer() ?? 0;
  const onDue = (...args: Args) =>
    readings && readings === CallReadings.current ? readings.order.onTimer(timer, () => fire(...args)) : fire(...args);
  return [onDue, () => readings?.order.removeTimer?.(timer)];
}

function trackTimers(start: string, stop: string, repeats: boolean): void {
  const [set, clear] = [original(start), original(stop)];
  define(globalThis, start, (callback: (...args: unknown[]) => void, ...rest: unknown[]) => {
    const [onDue, remove] = inOrder((...args: unknown[]) => {
      if (!repeats) runningTimers.delete(handle);
      if (!repeats) onTimer(handle);
      callback(...args);
    });
    const handle = set(onDue, ...rest);
    if (!repeats) onTimerSet(handle, rest[0]);
    runningTimers.set(handle, () => {
      remove();
      clear(handle);
    });
    return handle;
  });
  define(globalThis, stop, (handle: unknown) => {
    (runningTimers.get(handle) ?? clear)(handle);
    runningTimers.delete(handle);
    onTimerCleared(handle);
  });
}

/** Deno runs `AbortSignal.timeout` on a timer of its own, which `trackTimers` does not see. */
function orderTimeoutSignals(): void {
  const timeout = AbortSignal.timeout.bind(AbortSignal);
  AbortSignal.timeout = (ms) => {
    const [due, controller] = [timeout(ms), new AbortController()];
    due.addEventListener("abort", inOrder(() => controller.abort(due.reason))[0]);
    return controller.signal;
  };
}

function logStream(level: "info" | "warn"): object {
  const writeSync = (data: string | Uint8Array) => {
    log(level, (typeof data === "string" ? data : decoder.decode(data)).replace(/\n$/, ""));
    return data.length;
  };
  return { write: writeSync, writeSync, isTTY: false, isTerminal: () => false };
}

/** A harmless `process` for libraries that read it. Deno's own throws on access, because a cell has no permissions. */
function plainProcess(): object {
  const hrtime = ([seconds, nanos] = [0, 0]) => {
    const elapsed = Math.round(performance.now() * 1e6) - (seconds * 1e9 + nanos);
    return [Math.floor(elapsed / 1e9), elapsed % 1e9];
  };
  const unheard = () => process;
  const process = {
    get env() {
      return GuestCall.current?.message.env ?? {};
    },
    argv: [],
    platform: Deno.build.os === "windows" ? "win32" : Deno.build.os,
    version: "",
    versions: {},
    stdout: logStream("info"),
    stderr: logStream("warn"),
    cwd: () => "/",
    nextTick: (callback: (...args: unknown[]) => void, ...args: unknown[]) => queueMicrotask(() => callback(...args)),
    hrtime: Object.assign(hrtime, { bigint: () => BigInt(Math.round(performance.now() * 1e6)) }),
    emitWarning: (warning: unknown) => log("warn", String(warning)),
    exit: Deno.exit,
    on: unheard as () => object,
    once: unheard as () => object,
    off: unheard as () => object,
  };
  return process;
}

export function installGlobals(): void {
  const { Console } = Reflect.get(Deno, Deno.internal) as { Console: new (print: Print) => object };
  const levels = ["debug", "info", "warn", "error"] as const;
  define(globalThis, "console", new Console((text, level) => log(levels[level] ?? "error", text.replace(/\n$/, ""))));
  define(globalThis, "context", context);
  define(globalThis, "fetch", fetch);
  define(globalThis, "process", plainProcess());
  define(globalThis, "global", globalThis);
  define(Deno, "stdout", logStream("info"));
  trackTimers("setTimeout", "clearTimeout", false);
  trackTimers("setInterval", "clearInterval", true);
  trackTimers("setImmediate", "clearImmediate", false);
  orderTimeoutSignals();
}
