import { createHash } from "node:crypto";
import { homedir } from "node:os";
import { dirname, join, relative, resolve } from "node:path";
import { MB } from "../../../contract/units.js";
import { unlessSystemError } from "../../../disk/file-errors.js";
import { readBounded } from "../../../disk/files.js";
import { absolutePath, isInside, realPath, statOf } from "../../../disk/paths.js";
import { cleanSettings, formatSettings, type Section, setting, unquoted } from "./git-settings.js";

/* What git needs in a jail: its settings without their credentials, and the repository behind a linked worktree. */

const MAX_INCLUDE_DEPTH = 3;
const ASSUME_UNCHANGED = 0x8000;

export function readSmall(path: string, maxBytes = MB): Buffer | undefined {
  const stats = statOf(path);
  return stats?.isFile() && stats.size <= maxBytes ? unlessSystemError(() => readBounded(path, maxBytes)) : undefined;
}

export const withoutCredentials = (config: string): string => formatSettings(cleanSettings(config));

/** The cleaned settings of a file, with those of each file that it always includes. Other includes get absolute paths. */
export function readSettings(path: string, depth = 0): Section[] {
  const text = depth > MAX_INCLUDE_DEPTH ? undefined : readSmall(path)?.toString();
  const located = (value: string) => absolutePath(dirname(path), unquoted(value));
  return cleanSettings(text ?? "").flatMap((section) => {
    if (section.name !== "include" && section.name !== "includeif") return [section];
    const paths = section.settings.flatMap(({ key, value }) => (key === "path" ? [located(value)] : []));
    if (section.name === "include") return paths.flatMap((each) => readSettings(each, depth + 1));
    // A jail has another home folder, and shows the file in another place.
    const header = section.header.replace(/(?<="gitdir(?:\/i)?:)[~.](?=\/)/, (start) =>
      realPath(start === "~" ? homedir() : dirname(path)),
    );
    return [{ ...section, header, settings: paths.map((each) => setting("path", JSON.stringify(each))) }];
  });
}

export const cleanGitConfig = (path: string): string => formatSettings(readSettings(path));

/** A plain header, or a setting whose value is a switch or a small number. */
const HARMLESS = /^(?:\[[\w.-]+\]|[\w-]+ *= *(?:true|false|\d{1,3}))?$/i;

/** Whether cleaning a file of git's settings would remove nothing that could be secret. */
export function holdsNoCredentials(path: string): boolean {
  const text = readSmall(path)?.toString();
  const linesOf = (config: string) => config.split("\n").map((line) => line.trim());
  const kept = new Set(linesOf(withoutCredentials(text ?? "")));
  return text !== undefined && linesOf(text).every((line) => kept.has(line) || HARMLESS.test(line));
}

/** The folder that a `.git` file names, and the one that it shares with the other worktrees. */
export function linkedRepository(workspace: string): { own: string; common: string } | undefined {
  const pointer = join(workspace, ".git");
  const named = /^gitdir: (.+)/.exec(readSmall(pointer)?.toString() ?? "")?.[1];
  if (!named) return undefined;
  const own = realPath(resolve(workspace, named.trim()));
  const read = (name: string) => readSmall(join(own, name))?.toString().trim();
  const leadsTo = (path: string | undefined, target: string) => path && realPath(resolve(own, path)) === target;
  // An unpacked archive could name any repository, so the repository must also point back to this folder.
  if (leadsTo(/^\s*worktree\s*=\s*(.+)$/m.exec(read("config") ?? "")?.[1], workspace)) return { own, common: own };
  const common = realPath(resolve(own, read("commondir") ?? "."));
  return leadsTo(read("gitdir"), pointer) && dirname(dirname(own)) === common ? { own, common } : undefined;
}

/**
 * Git fails on a tracked file that is masked, such as an `.npmrc`. Returns a copy of the index that marks those files
 * as unchanged, or undefined if none is tracked. See https://git-scm.com/docs/index-format
 */
export function indexIgnoring(index: string, top: string, masked: string[]): Buffer | undefined {
  const names = masked.filter((path) => isInside(top, path)).map((path) => Buffer.from(relative(top, path)));
  const bytes = names.length > 0 ? readSmall(index, 64 * MB) : undefined;
  if (!bytes || bytes.length < 32 || bytes.readUInt32BE(4) > 3) return undefined;
  const isHashed = createHash("sha1").update(bytes.subarray(0, -20)).digest().equals(bytes.subarray(-20));
  let isTracked = false;
  for (const name of names) {
    for (let at = bytes.indexOf(name, 14); at > 0; at = bytes.indexOf(name, at + 1)) {
      // The two bytes before an entry's name hold its flags and the name's length.
      const length = bytes.readUInt16BE(at - 2);
      if (length !== bytes.indexOf(0, at) - at || (length > name.length && bytes[at + name.length] !== 0x2f)) continue;
      bytes.writeUInt16BE(length | ASSUME_UNCHANGED, at - 2);
      isTracked = true;
    }
  }
  if (isTracked && isHashed)
    createHash("sha1")
      .update(bytes.subarray(0, -20))
      .digest()
      .copy(bytes, bytes.length - 20);
  return isTracked ? bytes : undefined;
}
