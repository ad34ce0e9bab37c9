import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import type Libsql from "libsql";
import { statOf } from "../disk/paths.js";

const MAPS = "/proc/self/maps";

/**
 * Its loader asks Node for a whole diagnostic report, only to learn whether the C library is glibc. That takes 6 ms, and
 * looks up the name of each open socket's peer. So where glibc is plainly loaded, it is told that much.
 */
export function loadLibsql(): typeof Libsql {
  const { report } = process;
  const { getReport } = report;
  if (statOf(MAPS) && readFileSync(MAPS, "latin1").includes("/libc.so.6"))
    report.getReport = () => ({ header: { glibcVersionRuntime: "2" } });
  try {
    return createRequire(import.meta.url)("libsql");
  } finally {
    report.getReport = getReport;
  }
}
