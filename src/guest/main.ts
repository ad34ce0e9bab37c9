import { GuestCall } from "./call.js";
import { afterPromises, betweenCalls, owner, runAs } from "./event-loop.js";
import { clearTimers, installGlobals } from "./globals.js";
import { journalGlobals } from "./journaled-globals.js";
import { failUncaught, serveCalls } from "./loop.js";
import { startWatchdog } from "./watchdog.js";

function onUncaught(event: Event, thrown: unknown): void {
  event.preventDefault();
  failUncaught(thrown);
}

async function start(): Promise<void> {
  if (Deno.args.includes("watchdog")) await startWatchdog();
  addEventListener("error", (event) => onUncaught(event, event.error));
  addEventListener("unhandledrejection", (event) => onUncaught(event, event.reason));
  // A call that never settles empties the event loop. It waits for the host's timeout like any other.
  addEventListener("beforeunload", (event) => {
    event.preventDefault();
    GuestCall.current?.keepListening();
  });
  GuestCall.owner = owner;
  installGlobals();
  journalGlobals();
  serveCalls({
    urlOf: (code) => URL.createObjectURL(new Blob([code], { type: "text/javascript" })),
    cleanUp: clearTimers,
    afterPromises,
    betweenCalls,
    runAs,
    owner,
  });
}

start();
