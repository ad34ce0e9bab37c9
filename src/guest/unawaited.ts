import type { GuestError } from "../contract/messages.js";
import { GuestCall } from "./call.js";

/*
 * A request that is still open when a skill returns is cut off, and so is all that would have followed from it. That fails the
 * call, unless the skill gave the request up on purpose: it lost a race, a request beside it failed, or a timer ran out.
 */

const MOST_NAMED = 3;

/** Makes `Promise.race`, `any` and `all` tell the running call when they settle without waiting for every member. */
export function watchRaces(): void {
  const giveUp = () => GuestCall.current?.giveUp(() => true);
  for (const name of ["race", "any", "all"] as const) {
    const original = Promise[name] as (members: unknown) => Promise<unknown>;
    Promise[name] = function (this: PromiseConstructor, members: unknown) {
      return original.call(this, members).then(
        (value) => {
          if (name !== "all") giveUp();
          return value;
        },
        (error: unknown) => {
          giveUp();
          throw error;
        },
      );
    } as never;
  }
}

/**
 * A timer that fires may be the skill's own deadline, so open requests count as abandoned. File and cache requests are
 * quick, and stay awaited.
 */
export function onTimer(): void {
  GuestCall.current?.giveUp((operation) => !/^(?:fs|cache)\./.test(operation));
}

export function describeRequest(operation: string, { path, url, skill, program, pattern }: Record<string, unknown>) {
  const target = path ?? url ?? skill ?? program ?? pattern;
  return `\`${operation}(${typeof target === "string" ? JSON.stringify(target.slice(0, 200)) : "…"})\``;
}

/** `stack` is that of the first request, so that the error points at the author's line. */
export function notAwaited(work: string[], stack?: string): GuestError {
  const more = work.length > MOST_NAMED ? ` and ${work.length - MOST_NAMED} more` : "";
  const message = `The skill returned without awaiting ${work.slice(0, MOST_NAMED).join(", ")}${more}.`;
  return {
    cause: "thrown",
    type: "not_awaited",
    message,
    hint: "Await all work before returning. `forEach(async …)` does not wait: use `for … of`, or `await Promise.all(list.map(…))`.",
    stack: stack?.replace(/^.*/, () => `Error: ${message}`),
  };
}
