import type { GuestCall } from "./call.js";

interface Core {
  queueNextTick(tick: { callback(): void }): void;
  processTicksAndRejections(): void;
  AsyncVariable: new () => { enter(value: GuestCall): unknown; get(): GuestCall | undefined };
  setAsyncContext(context: unknown): void;
}

/** V8's own upkeep needs a whole turn of the event loop now and then. */
const FULL_ITERATION_EVERY = 32;
const { core } = Reflect.get(Deno, Deno.internal) as { core: Core };
const { queueNextTick, processTicksAndRejections, setAsyncContext } = core;
/** V8 carries this from a promise to its handlers, as it does for `AsyncLocalStorage`. */
const owningCall = new core.AsyncVariable();
let channel: MessageChannel | undefined;
let callCount = 0;

/** It goes by a message, since Deno's timers take 15 ms to load. */
function afterFullIteration(work: () => void): void {
  channel ??= new MessageChannel();
  channel.port1.onmessage = work;
  channel.port2.postMessage(0);
}

export function afterPromises(work: () => void): void {
  queueNextTick({
    callback() {
      processTicksAndRejections();
      work();
    },
  });
}

/** A whole turn costs a third of a short call, so most only run the promises and the rejections that are ready. */
export function betweenCalls(work: () => void, isSettled: boolean): void {
  if (++callCount % FULL_ITERATION_EVERY === 0) afterFullIteration(work);
  else if (isSettled) work();
  else afterPromises(work);
}

export const owner = (): GuestCall | undefined => owningCall.get();

export function runAs(call: GuestCall, work: () => unknown): unknown {
  const before = owningCall.enter(call);
  try {
    return work();
  } finally {
    setAsyncContext(before);
  }
}
