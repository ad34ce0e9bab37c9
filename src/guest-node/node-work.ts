import childProcess, { type ChildProcess, type PromiseWithChild } from "node:child_process";
import { syncBuiltinESMExports } from "node:module";
import timers from "node:timers/promises";
import { promisify } from "node:util";
import { GuestCall } from "../guest/call.js";
import { onTimer, onTimerCleared, onTimerSet } from "../guest/unawaited.js";
import { watchLateChanges } from "./late-changes.js";

/* Node's timers and children bypass the host. These wrappers report them to `guest/unawaited.ts`. */

function watchTimers(): void {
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

  timers.setTimeout = new Proxy(timers.setTimeout, {
    apply(original, self, args) {
      const sleeping: Promise<unknown> = Reflect.apply(original, self, args);
      if (args[2]?.ref !== false) onTimerSet(sleeping, args[0]);
      return sleeping.finally(() => onTimer(sleeping));
    },
  });
}

/** A child that `exec` or `execFile` started is expected to end, so it counts as an open request. One of `spawn` may be a helper that stays. */
function watchChildren(): void {
  function watch(child: ChildProcess, program: unknown): void {
    const { awaiting } = GuestCall.current ?? {};
    awaiting?.set(child, { operation: "child_process.exec", args: { program }, error: new Error() });
    const kill = child.kill.bind(child);
    child.kill = (signal) => {
      awaiting?.delete(child);
      return kill(signal);
    };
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
}

export function watchNodeWork(): void {
  watchTimers();
  watchChildren();
  watchLateChanges();
  syncBuiltinESMExports();
}
