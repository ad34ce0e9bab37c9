import { readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { systemCode } from "../contract/errors.js";
import { unlessSystemError } from "./file-errors.js";
import { sha256 } from "./files.js";
import { statOf } from "./paths.js";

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

/** Linux gives this number to the namespace of the processes outside any container. */
const OUTERMOST_PIDS = "pid:[4026531836]";

const read = (path: string) => unlessSystemError(() => readFileSync(path, "latin1"));
const pidNamespace = () => unlessSystemError(() => readlinkSync("/proc/self/ns/pid"));

/** Linux's id for this machine, which outlasts a restart. Containers of one image share theirs, so a container has none. */
export function lastingId(): string | undefined {
  return (pidNamespace() === OUTERMOST_PIDS && read("/etc/machine-id")) || undefined;
}

function describeMachine(): unknown[] {
  if (process.platform !== "linux") {
    // This folder is made when the system is installed.
    const stats = statOf(process.env.SystemRoot ?? "/private/var/db");
    return stats ? [stats.ino, stats.birthtimeMs] : [hostname()];
  }
  return [pidNamespace(), lastingId() || read("/proc/sys/kernel/random/boot_id") || hostname()];
}

let machine: string | undefined;

/** Names the set of processes whose ids this one can check. A laptop's host name changes with its network, and this does not. */
export function machineId(): string {
  machine ??= sha256(JSON.stringify(describeMachine())).slice(0, 12);
  return machine;
}

let own: string | undefined;

/** Names this process to others that share its home folder. */
export function thisProcess(): string {
  own ??= JSON.stringify([hostname(), process.pid, startTimeOf(process.pid) ?? "", machineId()]);
  return own;
}

export interface ProcessIdentity {
  host: string;
  pid: number;
  startTime: string;
  /** Absent in what earlier releases stored. */
  machine?: string;
  /** Only the owner of a database row has one. See `storage/presence.ts`. */
  lock?: string;
}

export function identityOf(name: string): ProcessIdentity {
  const [host, pid, startTime, machine, lock] = JSON.parse(name) as [string, number, string, string?, string?];
  return { host, pid, startTime, machine, lock };
}

/** Whether the process's id and start time say for certain if it still runs. */
export const isCheckable = ({ machine, startTime }: ProcessIdentity): boolean =>
  machine === machineId() && startTime !== "";

/** Takes a name from `thisProcess`. Another machine's process counts as alive, since nothing here can tell. */
export function isProcessAlive(name: string): boolean {
  const { host, pid, startTime, machine } = identityOf(name);
  return (machine !== machineId() && host !== hostname()) || isRunning(pid, startTime);
}
