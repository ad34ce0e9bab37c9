interface Core {
  queueNextTick(tick: { callback(): void }): void;
  processTicksAndRejections(): void;
}

/** V8's own upkeep needs a whole turn of the event loop now and then. */
const WHOLE_EVERY = 32;
const { queueNextTick, processTicksAndRejections } = (Reflect.get(Deno, Deno.internal) as { core: Core }).core;
let channel: MessageChannel | undefined;
let turns = 0;

/** It goes by a message, since Deno's timers take 15 ms to load. */
function afterWholeTurn(work: () => void): void {
  channel ??= new MessageChannel();
  channel.port1.onmessage = work;
  channel.port2.postMessage(0);
}

/** A whole turn costs a third of a short call, so most only run the promises and the rejections that are ready. */
export function nextTurn(work: () => void): void {
  queueNextTick({
    callback() {
      processTicksAndRejections();
      if (++turns % WHOLE_EVERY === 0) afterWholeTurn(work);
      else work();
    },
  });
}
