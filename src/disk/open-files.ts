import { lstatSync, readdirSync, type Stats } from "node:fs";
import { readlinkSync } from "./any-name.js";
import { unlessSystemError } from "./file-errors.js";
import { statOf } from "./paths.js";
import { TimeSlices } from "./time-slices.js";

/** A descriptor's link under `/proc` has this bit if the file is open for writing. */
const OPEN_FOR_WRITING = 0o200;

/** Those of some files that a process has open for writing. Linux only, and only among this user's processes. */
export async function openForWriting(paths: string[]): Promise<string[]> {
  const files = new Map<string, Stats>();
  for (const path of paths) {
    const stats = statOf(path, lstatSync);
    if (stats?.isFile()) files.set(path, stats);
  }
  const slices = new TimeSlices();
  const found = new Set<string>();
  const names = files.size > 0 ? (unlessSystemError(() => readdirSync("/proc")) ?? []) : [];
  for (const pid of names.filter((name) => /^\d+$/.test(name))) {
    for (const fd of unlessSystemError(() => readdirSync(`/proc/${pid}/fd`)) ?? []) {
      const link = `/proc/${pid}/fd/${fd}`;
      const path = unlessSystemError(() => readlinkSync(link)) ?? "";
      const file = files.get(path);
      // Another jail shows its own copy under the same path, so the file's identity decides.
      const open = file && (statOf(link, lstatSync)?.mode ?? 0) & OPEN_FOR_WRITING ? statOf(link) : undefined;
      if (open && open.dev === file?.dev && open.ino === file.ino) found.add(path);
    }
    if (slices.isDue) await slices.pause();
  }
  return [...found];
}
