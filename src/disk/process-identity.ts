import { readFileSync } from "node:fs";
import { hostname } from "node:os";
import { systemCode } from "../contract/errors.js";

/** When a process started, where the system tells. It sets a process apart from a later one with the same id. */
function startOf(pid: number): string | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "latin1");
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return fields[0] === "Z" ? "ended" : fields[19];
  } catch {
    return undefined;
  }
}

let own: string | undefined;

/** Names this process to others that share its home folder. */
export function thisProcess(): string {
  own ??= JSON.stringify([hostname(), process.pid, startOf(process.pid) ?? ""]);
  return own;
}

/** Another machine's process counts as alive, since nothing here can tell. */
export function isProcessAlive(name: string): boolean {
  const [host, pid, start] = JSON.parse(name) as [string, number, string];
  if (host !== hostname()) return true;
  try {
    process.kill(pid, 0);
  } catch (error) {
    if (systemCode(error) === "ESRCH") return false;
  }
  return start === "" || (startOf(pid) ?? start) === start;
}
