import { execFile } from "node:child_process";
import type { Stats } from "node:fs";
import { basename, dirname, join } from "node:path";
import { promisify } from "node:util";
import type { Stage } from "../../../changes/stage.js";
import { messageOf, SkillcellError } from "../../../contract/errors.js";
import {
  chmodSync,
  hasStrayBytes,
  linkSync,
  listItems,
  listNames,
  mkdirSync,
  pathToBytes,
  rmSync,
  writeFileSync,
} from "../../../disk/any-name.js";
import { hashFile } from "../../../disk/files.js";
import { findOnPath } from "../../../disk/find-program.js";
import { isInside } from "../../../disk/paths.js";
import { entryOf, isSameEntry, keepOwner, lstatOf, moveTree } from "../../../disk/transaction/entries.js";
import { protectedName } from "../../../policy/sensitive-paths.js";
import type { ProvenJail } from "../backends/jails.js";
import { outerOverlays } from "../backends/outer-overlays.js";

/*
 * Reads and writes the upper folder of an overlay. It holds each file that a program wrote, a character device (a
 * "whiteout") for each path that it deleted, and an extended attribute on each folder that it replaced ("opaque").
 * See https://docs.kernel.org/filesystems/overlayfs.html
 */

const OWNER_ALL = 0o700;
const SET_ID = 0o6000;
const MARKER = ".skillcell-marker";

const modeOf = (stats: Stats): number => stats.mode & 0o7777;

/** Makes a folder accessible if the program removed its owner's rights. The mode is restored when the folder lands. */
function openFolder(stage: Stage, path: string, at: string, stats: Stats): void {
  if ((stats.mode & OWNER_ALL) === OWNER_ALL) return;
  chmodSync(at, modeOf(stats) | OWNER_ALL);
  stage.modes.set(path, modeOf(stats));
}

/**
 * Removes sockets, pipes, devices and set-id bits from a new entry, since they must not land. Returns whether anything
 * is left.
 */
export function sanitize(stage: Stage, path: string, at: string, stats: Stats): boolean {
  if (stats.isDirectory()) {
    openFolder(stage, path, at, stats);
    for (const name of listNames(at))
      sanitize(stage, `${path}/${name}`, `${at}/${name}`, lstatOf(`${at}/${name}`) as Stats);
  } else if (stats.isFile()) {
    if (stats.mode & SET_ID) chmodSync(at, modeOf(stats) & ~SET_ID);
  } else if (!stats.isSymbolicLink()) {
    rmSync(at);
    return false;
  }
  return true;
}

/** A file is copied up as soon as it is opened for writing, even if nothing is then written. */
export function isUntouchedCopy(path: string, lower: Stats, at: string, upper: Stats): boolean {
  if (!isSameEntry(entryOf(path, lower), entryOf(at, upper)) || upper.isDirectory()) return false;
  return !upper.isFile() || ((upper.mode & 0o400) !== 0 && hashFile(path) === hashFile(at));
}

/**
 * Whether a program wrote in a file that was there before, or put another in its place. The upper folder does not record
 * that, but times tell. A copy-up leaves the folder's time alone, and gives the copy the old access time until it is read.
 */
function writtenInPlace(lower: Stats, upper: Stats, isFolderUntouched: boolean): "certain" | "possible" | undefined {
  const { atimeMs, birthtimeMs, mtimeMs, size } = upper;
  if (isFolderUntouched) return "certain";
  if (atimeMs > birthtimeMs) return "possible";
  // Another file that was moved here has an old access time too.
  const isSameFile = mtimeMs >= birthtimeMs || (mtimeMs === lower.mtimeMs && size === lower.size);
  return atimeMs < birthtimeMs && isSameFile ? "certain" : undefined;
}

/** The folders that both layers have, parents first, by the rest of their paths. */
function sharedFolders(stage: Stage, root: string, upper: string): string[] {
  const found = [""];
  for (const rest of found) {
    openFolder(stage, root + rest, upper + rest, lstatOf(upper + rest) as Stats);
    for (const item of listItems(upper + rest))
      if (item.isDirectory() && lstatOf(`${root}${rest}/${item.name}`)?.isDirectory())
        found.push(`${rest}/${item.name}`);
  }
  return found;
}

/** Node passes arguments as UTF-8, so a name with other bytes goes as the octal escapes of `printf %b`. */
function asArgument(path: string): string {
  if (!hasStrayBytes(path) && !path.includes("\\")) return path;
  return Array.from(pathToBytes(path), (byte) => `\\0${byte.toString(8).padStart(3, "0")}`).join("");
}

/** bubblewrap's arguments for a read-only overlay, and where it appears. `folder` is private and empty. */
function viewOf(lower: string[], folder: string, { features }: ProvenJail): { args: string[]; view: string } {
  if (features.includes("outer-overlay")) {
    const { args, views } = outerOverlays([{ lower }], folder);
    return { args, view: views[0] as string };
  }
  const layers = lower.flatMap((layer) => ["--overlay-src", layer]);
  return { args: ["--unshare-user", "--ro-bind", "/", "/", ...layers, "--ro-overlay", folder], view: folder };
}

/**
 * Node cannot read extended attributes. So the upper folder is mounted again over a layer that has only a marker in each
 * folder: where the marker does not show, the folder is opaque.
 */
async function opaqueAmong(folders: string[], upper: string, bubblewrap: ProvenJail): Promise<Set<string>> {
  if (folders.length === 0) return new Set();
  const [markers, folder] = [`${upper}-markers`, `${upper}-view`];
  for (const rest of folders) {
    mkdirSync(markers + rest, { recursive: true });
    writeFileSync(join(markers + rest, MARKER), "");
  }
  mkdirSync(folder);
  const { args, view } = viewOf([markers, upper], folder, bubblewrap);
  const unescaped = String.raw`case $each in *\\*) each=$(printf %b/ "$each");; esac`;
  const script = `cd "$0" || exit; for each; do ${unescaped}; [ -e ".$each/${MARKER}" ] && printf n || printf y; done`;
  let answers = "";
  try {
    for (let at = 0; at < folders.length; at += 500) {
      const words = [...args, "/bin/sh", "-c", script, view, ...folders.slice(at, at + 500).map(asArgument)];
      answers += (await promisify(execFile)(bubblewrap.program, words, { env: {}, cwd: "/" })).stdout;
    }
  } catch (error) {
    throw new SkillcellError(
      "sandbox_unavailable",
      `The program's changes cannot be read: ${messageOf(error).slice(-400)}`,
    );
  }
  return new Set(folders.filter((_rest, at) => answers[at] === "y"));
}

export interface OverlayReading {
  /** What can mount the overlay again. Without it, no folder counts as replaced. */
  bubblewrap: ProvenJail | undefined;
  /** When the jail started, by the file system's clock. */
  startedMs: number;
  /** A folder's mode when the jail started, or nothing for one that has appeared since. */
  modeAtStart(folder: string): number | undefined;
  /** Called for each path that the program changed, once it is in the stage. `isNew` means that the lower layer lacks it. */
  onChange(path: string, isNew: boolean): void;
}

/** Turns an upper folder, which must lie in the stage's own, into changes under `root`. */
export async function readUpper(stage: Stage, root: string, upper: string, reading: OverlayReading): Promise<void> {
  const shared = sharedFolders(stage, root, upper);
  const isShared = new Set(shared);
  // A folder that did not exist at the start cannot have been replaced: another call has made it too.
  const candidates = shared.filter((rest) => rest !== "" && reading.modeAtStart(root + rest) !== undefined);
  const opaque = reading.bubblewrap ? await opaqueAmong(candidates, upper, reading.bubblewrap) : new Set<string>();
  const replace = (path: string, staged: string | null, isNew = false) => {
    stage.replaced.set(path, staged);
    reading.onChange(path, isNew);
  };
  for (const rest of shared) {
    const [folder, at] = [root + rest, upper + rest];
    const mode = stage.modes.get(folder) ?? modeOf(lstatOf(at) as Stats);
    if (mode !== (reading.modeAtStart(folder) ?? mode)) stage.modes.set(folder, mode);
    const names = listNames(at);
    const isUntouched = (lstatOf(at) as Stats).mtimeMs <= reading.startedMs;
    for (const name of names) {
      if (isShared.has(`${rest}/${name}`)) continue;
      const [path, entry] = [`${folder}/${name}`, `${at}/${name}`];
      const [lower, stats] = [lstatOf(path), lstatOf(entry) as Stats];
      if (lower && isUntouchedCopy(path, lower, entry, stats)) {
        // A file that has gained a name lands too, so that both stay one file. A protected one does not, or that name could change it.
        if (!stats.isFile() || stats.nlink === 1) continue;
        if (protectedName(`${rest}/${name}`) !== undefined) {
          rmSync(entry);
          continue;
        }
      }
      // An entry that is older than the jail was staged before it, and its origin is known already.
      const isLinked =
        lower?.isFile() &&
        lower.nlink > 1 &&
        stats.isFile() &&
        (stats.birthtimeMs || stats.ctimeMs) > reading.startedMs;
      const how = lower && isLinked && writtenInPlace(lower, stats, isUntouched);
      if (how) stage.inPlace.set(path, how);
      else if (isLinked) stage.inPlace.delete(path);
      // A jail knows no other owner or group, so a program that saves by renaming cannot keep them itself.
      if (lower?.isFile() && stats.isFile()) keepOwner(entry, lower);
      if (sanitize(stage, path, entry, stats)) replace(path, entry, !lower);
      else if (lower) replace(path, null);
    }
    if (!opaque.has(rest)) continue;
    const present = new Set(names);
    for (const name of listNames(folder)) if (!present.has(name)) replace(`${folder}/${name}`, null);
  }
}

/** Moves what a call has staged under `root` into a new upper folder, so that its program sees those changes. */
export async function writeUpper(stage: Stage, root: string, upper: string): Promise<void> {
  let whiteout: string | undefined;
  async function markDeleted(at: string): Promise<void> {
    if (!whiteout) {
      whiteout = `${upper}-whiteout`;
      await promisify(execFile)(findOnPath("mknod") ?? "mknod", [whiteout, "c", "0", "0"]);
    }
    linkSync(whiteout, at);
  }
  /** A staged folder replaces the real one, whose other entries must not show through. */
  async function hideLower(path: string, at: string): Promise<void> {
    if (!lstatOf(path)?.isDirectory() || !lstatOf(at)?.isDirectory()) return;
    for (const name of listNames(path)) {
      if (lstatOf(join(at, name))) await hideLower(join(path, name), join(at, name));
      else await markDeleted(join(at, name));
    }
  }
  function copyUp(folder: string): string {
    const at = folder === root ? upper : join(copyUp(dirname(folder)), basename(folder));
    if (lstatOf(at)) return at;
    mkdirSync(at);
    chmodSync(at, (stage.modes.get(folder) ?? (lstatOf(folder)?.mode ?? 0o755) & 0o7777) | OWNER_ALL);
    return at;
  }
  copyUp(root);
  stage.mergeFolders();
  for (const [path, staged] of stage.replaced) {
    if (!isInside(root, path)) continue;
    const at = join(copyUp(dirname(path)), basename(path));
    if (staged) await moveTree(staged, at).then(() => hideLower(path, at));
    else await markDeleted(at);
    stage.replaced.delete(path);
  }
}
