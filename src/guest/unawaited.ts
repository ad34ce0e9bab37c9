import type { GuestError } from "../contract/messages.js";
import { GuestCall } from "./call.js";

/*
 * A request that is still open when a skill returns is cut off, and so is all that would have followed from it. That fails the
 * call, unless the skill gave the request up on purpose: it lost a race, a request beside it failed, or a timer ran out.
 *
 * Work may also be between two requests when the skill returns. Two such cases can be seen: an async callback of `forEach` that
 * has not finished, and a short timer, for which the call waits in case a request follows.
 */

const MOST_NAMED = 3;

const AsyncFunction = (async () => undefined).constructor;

function giveUp(test: (operation: string) => boolean): void {
  const call = GuestCall.current;
  if (!call || call.onLateEvent) return;
  // A child ends with the call, perhaps halfway through its writes. Only a call that may have effects lingers.
  call.giveUp((operation) => test(operation) && !(call.message.lingerMs && operation === "child_process.exec"));
  call.shortTimers = undefined;
}

/** Nothing can have raced a callback of `forEach`, whose promise is dropped, so those stay open. */
const loseRace = (): void => giveUp(() => true);

function counted(callback: (...args: unknown[]) => Promise<unknown>, call: GuestCall) {
  return function (this: unknown, ...args: unknown[]): void {
    call.openCallbacks++;
    callback.apply(this, args).finally(() => call.openCallbacks--);
  };
}

/** `forEach` drops the promises of an async callback, so nothing can have awaited them. */
export function watchForEach(): void {
  for (const { prototype } of [Array, Map, Set]) {
    const original = prototype.forEach as (callback: unknown, self: unknown) => void;
    prototype.forEach = function forEach(this: unknown, callback: never, self: unknown) {
      const call = (callback as object) instanceof AsyncFunction ? GuestCall.current : undefined;
      original.call(this, call ? counted(callback, call) : callback, self);
    } as never;
  }
}

/** Makes `Promise.race`, `any` and `all` tell the running call when they settle without waiting for every member. */
export function watchRaces(): void {
  for (const name of ["race", "any", "all"] as const) {
    const original = Promise[name] as (members: unknown) => Promise<unknown>;
    Promise[name] = function (this: PromiseConstructor, members: unknown) {
      return original.call(this, members).then(
        (value) => {
          if (name !== "all") loseRace();
          return value;
        },
        (error: unknown) => {
          loseRace();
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
export function onTimer(handle: unknown): void {
  onTimerCleared(handle);
  giveUp((operation) => !/^(?:fs|cache)\./.test(operation));
}

export function onTimerSet(handle: unknown, delay: unknown): void {
  const call = GuestCall.current;
  if (call?.shortTimers && !(Number(delay) > (call.message.lingerMs ?? 0))) call.shortTimers.add(handle);
}

export function onTimerCleared(handle: unknown): void {
  const call = GuestCall.current;
  if (call?.shortTimers?.delete(handle)) call.onLateEvent?.();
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
