import { execFile } from "node:child_process";
import { lstatSync, readdirSync, readFileSync, type Stats } from "node:fs";
import { readlinkSync } from "./any-name.js";
import { unlessSystemError } from "./file-errors.js";
import { findOnPath } from "./find-program.js";
import { statOf } from "./paths.js";
import { TimeSlices } from "./time-slices.js";

/** A descriptor's link under `/proc` has this bit if the file is open for writing. */
const OPEN_FOR_WRITING = 0o200;

const LSOF_PATHS_AT_ONCE = 500;
export const LSOF_TIMEOUT_MS = 10_000;
export const findLsof = (): string | undefined => findOnPath("lsof", ["/usr/sbin", "/usr/bin"]);

/** The ids of the processes that `/proc` lists. */
export const processIds = (): number[] =>
  (unlessSystemError(() => readdirSync("/proc")) ?? []).filter((name) => /^\d+$/.test(name)).map(Number);

/** For a system with no `/proc`. `lsof` prints a line for each field: `a` with the access, and `i` with the inode. */
export async function openByLsof(files: Map<string, Stats>): Promise<string[]> {
  const lsof = findLsof();
  const [paths, written] = [[...files.keys()], new Set<number>()];
  while (lsof && paths.length > 0) {
    const args = ["-nPw", "-Ffai", "--", ...paths.splice(0, LSOF_PATHS_AT_ONCE)];
    // Its status is 1 whenever one of the files is not open, so only its output counts.
    const fields = await new Promise<string>((resolve) =>
      execFile(lsof, args, { timeout: LSOF_TIMEOUT_MS }, (_error, stdout) => resolve(stdout)),
    );
    for (const [, inode] of fields.matchAll(/^a[wu]\ni(\d+)$/gm)) written.add(Number(inode));
  }
  return [...files].flatMap(([path, { ino }]) => (written.has(ino) ? [path] : []));
}

/** Those of some files that a process has open for writing. Not on Windows, and only among this user's processes. */
export async function openForWriting(paths: string[]): Promise<string[]> {
  const files = new Map<string, Stats>();
  for (const path of paths) {
    const stats = statOf(path, lstatSync);
    if (stats?.isFile()) files.set(path, stats);
  }
  return process.platform === "darwin" ? openByLsof(files) : openByProc(files, OPEN_FOR_WRITING);
}

/**
 * Those of some files that a process has open, on Linux. Each key is the path under which a process would see that file, which in a
 * jail may not be its real one. `access` is a mask of the modes that count, and by default any does.
 */
export async function openByProc(files: Map<string, Stats>, access = 0o777): Promise<string[]> {
  const slices = new TimeSlices();
  const found = new Set<string>();
  for (const pid of files.size > 0 ? processIds() : []) {
    for (const fd of unlessSystemError(() => readdirSync(`/proc/${pid}/fd`)) ?? []) {
      const link = `/proc/${pid}/fd/${fd}`;
      const path = unlessSystemError(() => readlinkSync(link)) ?? "";
      const file = files.get(path);
      // Another jail shows its own copy under the same path, so the file's identity decides.
      const open = file && (statOf(link, lstatSync)?.mode ?? 0) & access ? statOf(link) : undefined;
      if (open && open.dev === file?.dev && open.ino === file.ino) found.add(path);
    }
    if (slices.isDue) await slices.pause();
  }
  return [...found];
}

/** Those of some files that one of some processes has mapped so that it can write to them, on Linux. The keys are as for `openByProc`. */
export function mappedForWriting(pids: number[], files: Map<string, Stats>): string[] {
  const maps = pids.map((pid) => unlessSystemError(() => readFileSync(`/proc/${pid}/maps`, "latin1")) ?? "").join("");
  const inodes = new Set(Array.from(maps.matchAll(/^\S+ .w.s \S+ \S+ (\d+) /gm), ([, inode]) => Number(inode)));
  return [...files].flatMap(([path, { ino }]) => (inodes.has(ino) ? [path] : []));
}
