import { type ChildProcess, type IOType, type SpawnOptions, spawn } from "node:child_process";
import { openSync, readdirSync, readFileSync } from "node:fs";
import { SkillcellError, systemCode } from "../contract/errors.js";

const CLOSE_ON_EXEC = 0o2000000;
let found: { descriptors: number[]; blank: number } | undefined;

function isInheritable(descriptor: number): boolean {
  try {
    const flags = /^flags:\s*(\d+)/m.exec(readFileSync(`/proc/self/fdinfo/${descriptor}`, "utf8"))?.[1];
    return (Number.parseInt(flags ?? "0", 8) & CLOSE_ON_EXEC) === 0;
  } catch (error) {
    // The descriptor that listed the folder is closed by now.
    if (systemCode(error) === "ENOENT") return false;
    throw error;
  }
}

/**
 * On Linux, Node and bubblewrap both pass on most descriptors that the host inherited, such as a shell's lock file.
 * Node cannot close a descriptor for a child, so each is replaced with `/dev/null`. Descriptors that Node opens itself
 * are never passed on.
 */
function withoutInherited(stdio: (IOType | number)[]): (IOType | number)[] {
  if (process.platform !== "linux") return stdio;
  found ??= {
    descriptors: readdirSync("/proc/self/fd").map(Number).filter(isInheritable),
    blank: openSync("/dev/null", "r"),
  };
  const { descriptors, blank } = found;
  const length = Math.max(stdio.length, ...descriptors.map((each) => each + 1));
  return Array.from({ length }, (_, at) => stdio[at] ?? (descriptors.includes(at) ? blank : "ignore"));
}

function outOfDescriptors(): SkillcellError {
  const hint = "Raise `ulimit -n`, or close what the program that starts Skillcell leaves open.";
  return new SkillcellError("unavailable", "Cannot start a sandbox within the limit on open files.", {
    hint,
    retryable: true,
  });
}

/** Starts a sandbox in a process group of its own, with the given descriptors and no others. */
export function spawnApart(
  file: string,
  args: string[],
  options: SpawnOptions,
  stdio: (IOType | number)[],
): ChildProcess {
  try {
    const child = spawn(file, args, { ...options, detached: true, stdio: withoutInherited(stdio) });
    if (child.stdio) return child;
    // Node also reports this failure as an event.
    child.on("error", () => undefined);
    throw outOfDescriptors();
  } catch (error) {
    // Node needs spare numbers above the highest descriptor that it replaces, and says `EINVAL` when there is none.
    throw ["EINVAL", "EMFILE"].includes(systemCode(error) ?? "") ? outOfDescriptors() : error;
  }
}
