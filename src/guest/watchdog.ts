import { HEARTBEAT_MS } from "../contract/messages.js";

/** A thread of its own, which a spinning skill cannot hold up. */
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
export function startWatchdog(): Promise<unknown> {
  const worker = new Worker(URL.createObjectURL(new Blob([WORKER], { type: "text/javascript" })), { type: "module" });
  return new Promise((resolve) => worker.addEventListener("message", resolve, { once: true }));
}
