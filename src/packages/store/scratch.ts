import { mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { homeError } from "../../disk/files.js";
import { statOf } from "../../disk/paths.js";

const ABANDONED_MS = 86400e3;

/** Makes a temporary folder on the store's file system. Folders that killed commands left are deleted after a day. */
export function scratchFolder(home: string): string {
  const parent = join(home, "store", "tmp");
  try {
    mkdirSync(parent, { recursive: true, mode: 0o700 });
    for (const path of readdirSync(parent).map((name) => join(parent, name)))
      if (Date.now() - (statOf(path)?.mtimeMs ?? Date.now()) > ABANDONED_MS)
        rmSync(path, { recursive: true, force: true });
    return mkdtempSync(join(parent, "work-"));
  } catch (error) {
    throw homeError(parent, error);
  }
}
