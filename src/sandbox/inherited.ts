import type { IOType } from "node:child_process";
import { openSync, readdirSync, readFileSync } from "node:fs";
import { systemCode } from "../contract/errors.js";

const CLOSE_ON_EXEC = 0o2000000;
let found: { descriptors: number[]; blank: number } | undefined;

function isInheritable(descriptor: number): boolean {
  try {
    const flags = /^flags:\s*(\d+)/m.exec(readFileSync(`/proc/self/fdinfo/${descriptor}`, "latin1"))?.[1];
    return (Number.parseInt(flags ?? "0", 8) & CLOSE_ON_EXEC) === 0;
  } catch (error) {
    // That of the listing itself is closed by now.
    if (systemCode(error) === "ENOENT") return false;
    throw error;
  }
}

/**
 * On Linux, Node and bubblewrap both pass on most descriptors that the host was started with, such as a shell's lock file.
 * Node cannot close one for a child, so each gives way to `/dev/null`. Those that Node opens itself are never passed on.
 */
export function withoutInherited(stdio: (IOType | number)[]): (IOType | number)[] {
  if (process.platform !== "linux") return stdio;
  found ??= {
    descriptors: readdirSync("/proc/self/fd").map(Number).filter(isInheritable),
    blank: openSync("/dev/null", "r"),
  };
  const { descriptors, blank } = found;
  const length = Math.max(stdio.length, ...descriptors.map((each) => each + 1));
  return Array.from({ length }, (_, at) => stdio[at] ?? (descriptors.includes(at) ? blank : "ignore"));
}
