import { lstatSync, readlinkSync, realpathSync, type Stats, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve, sep } from "node:path";
import { systemCode } from "../contract/errors.js";

const MAX_LINKS = 40;

/** Whether `path` is `folder` or lies under it, by whole segments. Both must be absolute and normalized. */
export function isInside(folder: string, path: string): boolean {
  return (
    path.startsWith(folder) && (path.length === folder.length || folder.endsWith(sep) || path[folder.length] === sep)
  );
}

/** An absolute path, from one that may be relative to `base` or start with `~`. */
export function absolutePath(base: string, path: string): string {
  return /^~(?:[\\/]|$)/.test(path) ? join(homedir(), path.slice(1)) : resolve(base, path);
}

/** Where a path leads with every link followed, whether or not anything is there. A loop ends on one of its links. */
export function realPath(path: string, budget = { links: MAX_LINKS }): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (dirname(path) === path) throw error;
  }
  const entry = join(realPath(dirname(path), budget), basename(path));
  if (!statOf(entry, lstatSync)?.isSymbolicLink() || budget.links-- <= 0) return entry;
  return realPath(resolve(dirname(entry), readlinkSync(entry)), budget);
}

/** Nothing where the path leads nowhere that we can see. */
export function statOf(path: string, stat: typeof statSync = statSync): Stats | undefined {
  try {
    return stat(path, { throwIfNoEntry: false });
  } catch (error) {
    if (systemCode(error) === undefined) throw error;
    return undefined;
  }
}

export function toPosix(path: string): string {
  return sep === "/" ? path : path.replaceAll(sep, "/");
}
