import { AsyncLocalStorage } from "node:async_hooks";
import { Console } from "node:console";
import { Writable } from "node:stream";
import { GuestCall } from "../guest/call.js";
import { openRead } from "../guest/channel.js";
import { context, log } from "../guest/context.js";
import { fetch } from "../guest/fetch.js";
import { failUncaught, serveCalls } from "../guest/loop.js";
import { watchNodeWork } from "./node-work.js";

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
watchNodeWork();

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
