import { readFileSync } from "node:fs";
import { hostname } from "node:os";
import { systemCode } from "../contract/errors.js";

/** A process's start time, if `/proc` has it. The time tells the process from a later one with the same id. */
export function startTimeOf(pid: number): string | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return fields[0] === "Z" ? "ended" : fields[19];
  } catch {
    return undefined;
  }
}

/** Whether this machine's process with that id and start time still runs. An empty start time matches any. */
export function isRunning(pid: number, startTime: string): boolean {
  try {
    process.kill(pid, 0);
  } catch (error) {
    if (systemCode(error) !== "EPERM") return false;
  }
  return startTime === "" || (startTimeOf(pid) ?? startTime) === startTime;
}

let own: string | undefined;

/** Names this process to others that share its home folder. */
export function thisProcess(): string {
  own ??= JSON.stringify([hostname(), process.pid, startTimeOf(process.pid) ?? ""]);
  return own;
}

/** Takes a name from `thisProcess`. Another machine's process counts as alive, since nothing here can tell. */
export function isProcessAlive(name: string): boolean {
  const [host, pid, startTime] = JSON.parse(name) as [string, number, string];
  return host !== hostname() || isRunning(pid, startTime);
}
