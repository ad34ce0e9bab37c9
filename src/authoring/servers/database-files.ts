import { closeSync, readSync } from "node:fs";
import { isAbsolute } from "node:path";
import { systemCode } from "../../contract/errors.js";
import { openRegular } from "../../disk/files.js";
import { statOf } from "../../disk/paths.js";

/*
 * SQLite and DuckDB write a log beside a database, so a server that is granted only the database fails at its first write.
 * Only the log is added, because the folder may hold anything.
 */

type Engine = "sqlite" | "duckdb";

const HEADER_BYTES = 16;

/** The start of a file. It is empty if the file is, or cannot be read. */
function headerOf(path: string): string {
  try {
    const { fd } = openRegular(path);
    try {
      const header = Buffer.alloc(HEADER_BYTES);
      return header.toString("latin1", 0, readSync(fd, header));
    } finally {
      closeSync(fd);
    }
  } catch (error) {
    if (systemCode(error) === undefined) throw error;
    return "";
  }
}

function enginesOf(path: string, value: string): Engine[] {
  const found = isAbsolute(path) ? statOf(path) : undefined;
  if (found && !found.isFile()) return [];
  const header = found ? headerOf(path) : "";
  if (header === "SQLite format 3\0") return ["sqlite"];
  if (header !== "") return header.startsWith("DUCK", 8) ? ["duckdb"] : [];
  if (/^duckdb:/.test(value)) return ["duckdb"];
  if (/^sqlite3?[:+]/.test(value) || /\.(?:sqlite3?|s3db|db3)$/i.test(path)) return ["sqlite"];
  if (/\.(?:duckdb|ddb)$/i.test(path)) return ["duckdb"];
  return /\.db$/i.test(path) ? ["sqlite", "duckdb"] : [];
}

/**
 * What to append to a path to name the logs of its database. There are none for any other file. `value` is the path or
 * URL as the entry has it. A reader of SQLite's log also needs its index, which it cannot make for itself.
 */
export function logSuffixes(path: string, value: string, isReadOnly: boolean): string[] {
  const suffixes = { sqlite: isReadOnly ? ["-wal", "-shm"] : ["-wal"], duckdb: [".wal"] };
  return enginesOf(path, value).flatMap((engine) => suffixes[engine]);
}
