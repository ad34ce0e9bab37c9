import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename } from "node:path";
import { systemCode } from "../../contract/errors.js";
import { KB } from "../../contract/units.js";

export interface TreeProcess {
  pid: number;
  cpuMs: number;
  /** The CPU time of the children that the process has waited for. */
  childrenCpuMs: number;
  /** Resident bytes that no file backs. Shared pages are counted in full. */
  memory: number;
  isZombie: boolean;
}

const TICK_MS = 10;
const HAS_PROC =
  process.env.SKILLCELL_METER !== "watchdog" && existsSync(`/proc/${process.pid}/task/${process.pid}/children`);

/** Returns undefined for a process that has just ended. */
function unlessGone<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch (error) {
    if (["ENOENT", "ESRCH"].includes(systemCode(error) ?? "")) return undefined;
    throw error;
  }
}

function sumKb(text: string, pattern: RegExp): number {
  return Array.from(text.matchAll(pattern)).reduce((sum, [, amount]) => sum + Number(amount) * KB, 0);
}

function fromProc(root: number): TreeProcess[] {
  const found: TreeProcess[] = [];
  const pids = new Set([root]);
  for (const pid of pids) {
    unlessGone(() => {
      const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
      const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ", 18);
      const ticks = (at: number) => (Number(fields[at]) + Number(fields[at + 1])) * TICK_MS;
      const threads = fields[17] === "1" ? [String(pid)] : readdirSync(`/proc/${pid}/task`);
      for (const thread of threads) {
        const children = unlessGone(() => readFileSync(`/proc/${pid}/task/${thread}/children`, "utf8"));
        for (const child of children?.match(/\d+/g) ?? []) pids.add(Number(child));
      }
      // Once a process's first thread has ended, only another thread shows its memory.
      const status = readFileSync(`/proc/${pid}/task/${fields[0] === "Z" ? threads.at(-1) : pid}/status`, "utf8");
      const memory = sumKb(status, /^(?:RssAnon|RssShmem|VmSwap):\s+(\d+)/gm);
      found.push({
        pid,
        cpuMs: ticks(11),
        childrenCpuMs: ticks(13),
        memory,
        isZombie: fields[0] === "Z" && threads.length === 1,
      });
    });
  }
  return found;
}

/** With no namespace to hold them, processes that leave their parent are still found by their group. */
function fromPs(root: number): TreeProcess[] {
  const table = execFileSync("/bin/ps", ["-A", "-o", "pid=,ppid=,pgid=,rss=,state=,time="], { encoding: "utf8" });
  const rows = table
    .trim()
    .split("\n")
    .map((line) => line.trim().split(/\s+/));
  const tree = new Set([0, 2].flatMap((column) => rows.filter((row) => Number(row[column]) === root)));
  for (const [pid] of tree) for (const row of rows) if (row[1] === pid) tree.add(row);
  return Array.from(tree, ([pid, , , rss, state, time = ""]) => ({
    pid: Number(pid),
    cpuMs: time.split(/[:-]/).reduce((seconds, part) => seconds * 60 + Number(part), 0) * 1000,
    childrenCpuMs: 0,
    memory: Number(rss) * KB,
    isZombie: state?.startsWith("Z") === true,
  }));
}

/** A process, and then all under it. */
export function processTree(root: number): TreeProcess[] {
  return HAS_PROC ? fromProc(root) : fromPs(root);
}

/** A process's program, to name it to a person. Its arguments are left out, since they may hold secrets. */
export function commandOf(pid: number): string {
  const name = HAS_PROC
    ? unlessGone(() => readFileSync(`/proc/${pid}/comm`, "utf8"))
    : basename(spawnSync("/bin/ps", ["-o", "comm=", "-p", String(pid)], { encoding: "utf8" }).stdout ?? "");
  return name?.trim() || `process ${pid}`;
}

/** Memory with each shared page split among its sharers. It is slow to read, so it only confirms a high figure. */
export function fairMemory({ pid, memory }: TreeProcess): number {
  try {
    const rollup = readFileSync(`/proc/${pid}/smaps_rollup`, "utf8");
    return rollup.includes("Pss_Anon") ? sumKb(rollup, /^(?:Pss_Anon|Pss_Shmem|SwapPss):\s+(\d+)/gm) : memory;
  } catch (error) {
    return systemCode(error) === "ENOENT" && HAS_PROC && !existsSync(`/proc/${pid}`) ? 0 : memory;
  }
}
