import { AsyncLocalStorage } from "node:async_hooks";
import childProcess, { type ChildProcess, type PromiseWithChild } from "node:child_process";
import { Console } from "node:console";
import { syncBuiltinESMExports } from "node:module";
import { Writable } from "node:stream";
import { promisify } from "node:util";
import { GuestCall } from "../guest/call.js";
import { openRead } from "../guest/channel.js";
import { context, log } from "../guest/context.js";
import { fetch } from "../guest/fetch.js";
import { failUncaught, serveCalls } from "../guest/loop.js";
import { onTimer, onTimerCleared, onTimerSet } from "../guest/unawaited.js";

/* Runs within a jail, under Node. A skill has the same `context` and `fetch` here as in a cell. */

function logStream(level: "info" | "warn"): Writable {
  return new Writable({
    write(chunk: Buffer, _encoding, done) {
      log(level, chunk.toString().replace(/\n$/, ""));
      done();
    },
  });
}

/**
 * Finds the work that a call left running. Node's file calls and timers bypass the host, so they show only as active
 * resources.
 */
function leftovers(): { work: string[]; mayWake: boolean } {
  const active = process.getActiveResourcesInfo();
  // One file request is the guest's own while it reads from the host.
  const files = active.filter((kind) => kind.startsWith("FSReq")).length - (openRead() ? 1 : 0);
  const work = files > 0 ? [`${files} operation${files === 1 ? "" : "s"} of \`node:fs\``] : [];
  return { work, mayWake: files > 0 || active.includes("Timeout") };
}

const owningCall = new AsyncLocalStorage<GuestCall>();
const ownTimeout = setTimeout;
globalThis.setTimeout = new Proxy(setTimeout, {
  apply(original, self, [callback, ...rest]) {
    function fire(this: unknown, ...args: unknown[]): void {
      onTimer(timer);
      callback.apply(this, args);
    }
    const timer = Reflect.apply(original, self, [typeof callback === "function" ? fire : callback, ...rest]);
    onTimerSet(timer, rest[0]);
    // A timer that the skill has unreferenced is one that it does not want to wait for.
    queueMicrotask(() => timer.hasRef() || onTimerCleared(timer));
    return timer;
  },
});
globalThis.clearTimeout = new Proxy(clearTimeout, {
  apply(original, _self, [timer]) {
    original(timer);
    onTimerCleared(timer);
  },
});

/** A child that `exec` or `execFile` started is expected to end, so it counts as an open request. One of `spawn` may be a helper that stays. */
function watchChildren(): void {
  function watch(child: ChildProcess, program: unknown): void {
    const { awaiting } = GuestCall.current ?? {};
    awaiting?.set(child, { operation: "child_process.exec", args: { program }, error: new Error() });
    for (const event of ["exit", "error"]) child.prependOnceListener(event, () => awaiting?.delete(child));
  }
  for (const name of ["exec", "execFile"] as const) {
    const original = childProcess[name];
    const promised = promisify(original) as (...args: unknown[]) => PromiseWithChild<unknown>;
    const wrapper = (...args: unknown[]) => {
      const child: ChildProcess = Reflect.apply(original, childProcess, args);
      watch(child, args[0]);
      return child;
    };
    const custom = (...args: unknown[]) => {
      const result = promised(...args);
      watch(result.child, args[0]);
      return result;
    };
    Object.assign(childProcess, { [name]: Object.assign(wrapper, { [promisify.custom]: custom }) });
  }
  syncBuiltinESMExports();
}
watchChildren();

const [stdout, stderr] = [logStream("info"), logStream("warn")];
Object.defineProperties(process, { stdout: { value: stdout }, stderr: { value: stderr } });
Object.assign(globalThis, { context, fetch, console: new Console(stdout, stderr) });
process.on("uncaughtException", failUncaught).on("beforeExit", () => GuestCall.current?.keepListening());
serveCalls({
  urlOf: (url) => url,
  afterPromises: setImmediate,
  later: (work, ms) => void ownTimeout(work, ms).unref(),
  betweenCalls: (work, isSettled) => (isSettled ? work() : setImmediate(work)),
  runAs: (call, work) => owningCall.run(call, work),
  owner: () => owningCall.getStore(),
  leftovers,
});
