import { createRequire } from "node:module";
import type Libsql from "libsql";

/**
 * Its loader asks Node for a whole diagnostic report, only to learn which C library this is. That takes 6 ms, and looks up
 * the name of each open socket's peer. Given an empty report, it reads the answer from the disk.
 */
export function loadLibsql(): typeof Libsql {
  const { report } = process;
  const { getReport } = report;
  report.getReport = () => ({});
  try {
    return createRequire(import.meta.url)("libsql");
  } finally {
    report.getReport = getReport;
  }
}
