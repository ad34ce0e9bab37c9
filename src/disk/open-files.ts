import { lstatSync, readdirSync, type Stats } from "node:fs";
import { systemCode } from "../contract/errors.js";
import { readlinkSync } from "./any-name.js";
import { statOf } from "./paths.js";

/** A descriptor's link under `/proc` has this bit if the file is open for writing. */
const OPEN_FOR_WRITING = 0o200;

/** A process may end or close a file at any moment, and those of other users cannot be examined. */
function ifReadable<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch (error) {
    if (systemCode(error) === undefined) throw error;
    return undefined;
  }
}

/** Those of some files that a process has open for writing. `pause` is awaited after each process. Linux only. */
export async function openForWriting(files: Map<string, Stats>, pause: () => unknown): Promise<string[]> {
  const found = new Set<string>();
  const names = files.size > 0 ? (ifReadable(() => readdirSync("/proc")) ?? []) : [];
  for (const pid of names.filter((name) => /^\d+$/.test(name))) {
    for (const fd of ifReadable(() => readdirSync(`/proc/${pid}/fd`)) ?? []) {
      const link = `/proc/${pid}/fd/${fd}`;
      const path = ifReadable(() => readlinkSync(link)) ?? "";
      const file = files.get(path);
      // Another jail shows its own copy under the same path, so the file's identity decides.
      const open = file && (statOf(link, lstatSync)?.mode ?? 0) & OPEN_FOR_WRITING ? statOf(link) : undefined;
      if (open && open.dev === file?.dev && open.ino === file.ino) found.add(path);
    }
    await pause();
  }
  return [...found];
}
