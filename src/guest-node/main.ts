import { Console } from "node:console";
import { Writable } from "node:stream";
import { Call } from "../guest/call.js";
import { context, log } from "../guest/context.js";
import { fetch } from "../guest/fetch.js";
import { failUncaught, serveCalls } from "../guest/loop.js";

/* Runs within a jail, under Node. A skill has the same `context` and `fetch` here as in a cell. */

function logStream(level: "info" | "warn"): Writable {
  return new Writable({
    write(chunk: Buffer, _encoding, done) {
      log(level, chunk.toString().replace(/\n$/, ""));
      done();
    },
  });
}

const [stdout, stderr] = [logStream("info"), logStream("warn")];
Object.defineProperties(process, { stdout: { value: stdout }, stderr: { value: stderr } });
Object.assign(globalThis, { context, fetch, console: new Console(stdout, stderr) });
process.on("uncaughtException", failUncaught).on("beforeExit", () => Call.current?.keepListening());
serveCalls({ urlOf: (url) => url, nextTurn: setImmediate });
