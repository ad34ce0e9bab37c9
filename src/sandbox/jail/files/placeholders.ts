import { type ChildProcess, spawn } from "node:child_process";
import { mkdirSync, readdirSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import type { Socket } from "node:net";
import { dirname } from "node:path";
import { systemCode } from "../../../contract/errors.js";
import { explained } from "../../../disk/file-errors.js";
import { hasFileName, statOf } from "../../../disk/paths.js";

/**
 * A shell script that removes each placeholder that is still empty, unless the host first sends a line. It outlives a
 * killed host.
 */
const JANITOR =
  'read _ && exit; sleep 0.2; for path; do if [ -f "$path" ]; then [ -s "$path" ] || rm "$path"; else rmdir "$path"; fi; done';

interface Placeholder {
  /** How many jails have mounted the placeholder. Removing it early would take away a running jail's grant. */
  users: number;
  /** The placeholder and the folders that were created for it, deepest first. */
  made: string[];
  janitor: ChildProcess;
}

const placeholders = new Map<string, Placeholder>();

function make(path: string): Placeholder {
  const isFile = hasFileName(path);
  const top = mkdirSync(isFile ? dirname(path) : path, { recursive: true }) ?? path;
  if (isFile) writeFileSync(path, "", { flag: "a" });
  const made: string[] = [];
  for (let each = path; each.length >= top.length; each = dirname(each)) made.push(each);
  const options = { cwd: "/", env: { PATH: "/usr/bin:/bin" }, detached: true };
  const janitor = spawn("/bin/sh", ["-c", JANITOR, "skillcell", ...made], {
    ...options,
    stdio: ["pipe", "ignore", "ignore"],
  });
  janitor.on("error", () => janitor.kill()).unref();
  (janitor.stdin as Socket).unref().on("error", () => janitor.kill());
  return { users: 0, made, janitor };
}

export function isEmpty(path: string): boolean {
  const stats = statOf(path);
  return stats?.isDirectory() ? readdirSync(path).length === 0 : !stats?.size;
}

function removeIfUnused({ made, janitor }: Placeholder): void {
  janitor.stdin?.end("\n");
  try {
    for (const path of made) {
      const stats = statOf(path);
      if (stats?.isFile() && stats.size === 0) rmSync(path);
      else rmdirSync(path);
    }
  } catch (error) {
    // What is in use, or can no longer be reached, stays.
    if (systemCode(error) === undefined) throw error;
  }
}

/**
 * Creates the granted paths that do not exist yet, because only existing paths can be mounted: a file if the name has
 * an extension, or else a folder. Returns a function that removes those that are still empty.
 */
export function makePlaceholders(missing: string[], mounted: string[]): () => void {
  for (const path of missing)
    if (!placeholders.has(path))
      placeholders.set(
        path,
        explained("write", path, () => make(path)),
      );
  const held = mounted.flatMap((path) => {
    const placeholder = placeholders.get(path);
    if (placeholder) placeholder.users++;
    return placeholder ? [{ path, placeholder }] : [];
  });
  return () => {
    for (const { path, placeholder } of held.splice(0))
      if (--placeholder.users === 0 && placeholders.delete(path)) removeIfUnused(placeholder);
  };
}
