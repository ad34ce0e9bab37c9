import { existsSync } from "node:fs";
import { dirname, isAbsolute, relative } from "node:path";
import { isPathReference } from "../../contract/reference.js";
import { absolutePath, realPath, statOf, toPosix } from "../../disk/paths.js";
import type { ParseContext } from "./source.js";

export const ARCHIVE = /\.(?:tgz|tar\.gz|zip)$/i;
/** A zip of one skill. Folders and repositories are given such names too, so the name alone does not tell. */
export const PACKED_SKILL = /\.skill$/i;
export const SKILL_FILE = /(?:^|\/)skill\.(?:md|ya?ml|json)$/i;

export const isPackedSkill = (path: string): boolean => PACKED_SKILL.test(path) && statOf(path)?.isFile() === true;

/** If the text names a local file or folder, returns its absolute path and the location to write in a lock file. */
export function typedPath(typed: string, { cwd, base }: ParseContext): { path: string; location: string } | undefined {
  const isPath = isPathReference(typed) || /^~[\\/]/.test(typed) || (!typed.includes(":") && ARCHIVE.test(typed));
  const isPacked =
    PACKED_SKILL.test(typed) &&
    !typed.includes(":") &&
    (!typed.includes("/") || isPackedSkill(absolutePath(cwd, typed)));
  if (!isPath && !isPacked && (/[:/]/.test(typed) || !existsSync(absolutePath(cwd, typed)))) return undefined;
  const path = absolutePath(cwd, typed);
  const isManifest = SKILL_FILE.test(toPosix(path)) && statOf(path)?.isFile();
  const from = toPosix(relative(base, realPath(isManifest ? dirname(path) : path)));
  return { path, location: isAbsolute(from) || /^\.\.(?:\/|$)/.test(from) ? from : `./${from}` };
}
