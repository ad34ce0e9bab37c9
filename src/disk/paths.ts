import { lstatSync, type Stats, statSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { dirname, extname, join, parse, resolve, sep } from "node:path";
import { systemCode } from "../contract/errors.js";
import { readlinkSync, realpathSync, systemPath } from "./any-name.js";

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

function ifResolves(path: string): string | undefined {
  try {
    return realpathSync(path);
  } catch (error) {
    if (systemCode(error) === undefined) throw error;
    return undefined;
  }
}

/** Where a path leads with every link followed, whether or not anything is there. A loop ends on one of its links. */
export function realPath(path: string): string {
  return ifResolves(path) ?? walkDown(path);
}

/** Whether a link has taken the place of a folder above a path that was real. The path then names something else. */
export function isBehindLink(path: string): boolean {
  return realPath(dirname(path)) !== dirname(path);
}

/** Whether a path that does not exist is taken for a file, and not a folder. SQLite's logs are files whatever their database is called. */
export function hasFileName(path: string): boolean {
  return extname(path) !== "" || /-(?:wal|shm)$/.test(path);
}

/** Follows links from the root down, as far as the first segment that is missing or `isGone`. The rest stays as written. */
function walkDown(path: string, isGone?: (entry: string) => boolean, budget = { links: MAX_LINKS }): string {
  const { root } = parse(path);
  const segments = toPosix(path.slice(root.length)).split("/");
  let here = root || process.cwd();
  let walked = 0;
  for (const segment of segments) {
    const entry = join(here, segment);
    const stats = isGone?.(entry) ? undefined : statOf(entry, lstatSync);
    if (!stats) break;
    walked++;
    if (!stats.isSymbolicLink() || budget.links-- <= 0) here = entry;
    else here = ifResolves(entry) ?? walkDown(resolve(here, readlinkSync(entry)), isGone, budget);
  }
  // On a file system that ignores letter case, this gets the spelling that is on disk.
  return resolve(ifResolves(here) ?? here, `./${segments.slice(walked).join("/")}`);
}

/** Follows the links of an absolute path only until it enters `folder`, a real path. Returns `undefined` if it never does. */
export function pathOnEntering(folder: string, path: string, links = MAX_LINKS): string | undefined {
  const { root } = parse(path);
  const segments = toPosix(path.slice(root.length)).split("/");
  let here = root;
  if (isInside(folder, path)) return path;
  for (const [at, segment] of segments.entries()) {
    const rest = () => `./${segments.slice(at + 1).join("/")}`;
    const entry = join(here, segment);
    const stats = statOf(entry, lstatSync);
    if (!stats) return undefined;
    if (stats.isSymbolicLink())
      return links > 0 ? pathOnEntering(folder, resolve(here, readlinkSync(entry), rest()), links - 1) : undefined;
    here = realPath(entry);
    if (isInside(folder, here)) return resolve(here, rest());
  }
  return undefined;
}

/** Like `stat`, but returns `undefined` on any system error. */
export function statOf(path: string, stat: typeof statSync = statSync): Stats | undefined {
  try {
    return stat(systemPath(path), { throwIfNoEntry: false });
  } catch (error) {
    if (systemCode(error) === undefined) throw error;
    return undefined;
  }
}

/** The real paths of `/tmp` and of `TMPDIR`, the outer one first. */
export function temporaryFolders(): string[] {
  return [...new Set(["/tmp", tmpdir()].map(realPath))].sort((a, b) => a.length - b.length);
}

export function toPosix(path: string): string {
  return sep === "/" ? path : path.replaceAll(sep, "/");
}
