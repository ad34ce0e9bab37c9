import { mkdirSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, extname } from "node:path";
import { systemCode } from "../../contract/errors.js";
import { statOf } from "../../disk/paths.js";
import { explained } from "../file-errors.js";

/** How many jails stand on each placeholder. Removing one from under a jail would take its grant away. */
const users = new Map<string, { count: number; top: string }>();

function make(path: string): string {
  const isFile = extname(path) !== "";
  const top = mkdirSync(isFile ? dirname(path) : path, { recursive: true }) ?? path;
  if (isFile) writeFileSync(path, "", { flag: "a" });
  return top;
}

function removeIfUnused(path: string, top: string): void {
  try {
    for (let each = path; each.length >= top.length; each = dirname(each)) {
      const stats = statOf(each);
      if (stats?.isFile() && stats.size === 0) rmSync(each);
      else rmdirSync(each);
    }
  } catch (error) {
    // What is in use, or can no longer be reached, stays.
    if (systemCode(error) === undefined) throw error;
  }
}

/**
 * Only what exists can be mounted. So a granted path that does not exist yet is made: a file if its name has an
 * extension, or else a folder. The result takes back those that are still empty.
 */
export function makePlaceholders(missing: string[], mounted: string[]): () => void {
  for (const path of missing)
    if (!users.has(path)) users.set(path, { count: 0, top: explained("write", path, () => make(path)) });
  const held = mounted.flatMap((path) => {
    const use = users.get(path);
    if (use) use.count++;
    return use ? [{ path, use }] : [];
  });
  return () => {
    for (const { path, use } of held.splice(0))
      if (--use.count === 0 && users.delete(path)) removeIfUnused(path, use.top);
  };
}
