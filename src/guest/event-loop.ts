import type { GuestCall } from "./call.js";

interface Core {
  queueNextTick(tick: { callback(): void }): void;
  processTicksAndRejections(): void;
  AsyncVariable: new () => { enter(value: GuestCall): unknown; get(): GuestCall | undefined };
  setAsyncContext(context: unknown): void;
}

/** V8's housekeeping needs a full iteration of the event loop now and then. */
const FULL_ITERATION_EVERY = 32;
const { core } = Reflect.get(Deno, Deno.internal) as { core: Core };
const { queueNextTick, processTicksAndRejections, setAsyncContext } = core;
/** V8 carries this from a promise to its handlers, as it does for `AsyncLocalStorage`. */
const owningCall = new core.AsyncVariable();
let channel: MessageChannel | undefined;
let callCount = 0;

/** Waits for a full iteration of the event loop. A message is used, because Deno's timers take 15 ms to load. */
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

/**
 * A full iteration of the event loop costs a third of a short call, so most calls only run the ready promises and
 * rejections.
 */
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
