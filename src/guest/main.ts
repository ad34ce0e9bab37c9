import { HEARTBEAT_MS } from "../contract/messages.js";
import { GuestCall } from "./call.js";
import { clearTimers, later } from "./engine-timers.js";
import { afterPromises, betweenCalls, owner, runAs } from "./event-loop.js";
import { installGlobals } from "./globals.js";
import { journalGlobals } from "./journaled-globals.js";
import { failUncaught, serveCalls } from "./loop.js";

/*
 * The entry point of a cell: this folder is the code that runs inside Deno, with no permissions. `loop.ts` imports the
 * skill's bundle and serves one call at a time. `context.ts` and `fetch.ts` turn each effect into a request, which
 * `call.ts` sends to the host over `channel.ts`. `wasm/` builds WASI on the same requests.
 *
 * A skill can alter any of this code, so none of it is a security boundary. The host checks every message.
 */

/** The watchdog runs in its own thread, so that a skill in a busy loop cannot block it. */
const WORKER = `
import { cpuUsage } from "node:process";
const encoder = new TextEncoder();
function beat() {
  const { user, system } = cpuUsage();
  Deno.stderr.writeSync(encoder.encode("\\x01" + (user + system) + " " + Deno.memoryUsage().rss + "\\x02"));
}
beat();
setInterval(beat, ${HEARTBEAT_MS});
setTimeout(() => postMessage("started"), ${2 * HEARTBEAT_MS});
`;

/** Reports the cell's CPU time and memory, on systems where the host cannot read them. */
function startWatchdog(): Promise<unknown> {
  const worker = new Worker(URL.createObjectURL(new Blob([WORKER], { type: "text/javascript" })), { type: "module" });
  return new Promise((resolve) => worker.addEventListener("message", resolve, { once: true }));
}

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
    later,
    betweenCalls,
    runAs,
    owner,
  });
}

start();
