import type { Stats } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Stage } from "../../../changes/stage.js";
import type { SkillcellError } from "../../../contract/errors.js";
import { listNames } from "../../../disk/any-name.js";
import { unlessSystemError } from "../../../disk/file-errors.js";
import { listTree, lstatOf } from "../../../disk/transaction/entries.js";
import { maskedError, shownPath } from "../../../policy/file-access.js";
import type { Grant } from "../../../policy/grant.js";

/*
 * An overlay cannot rename a folder, so `mv` and `shutil.move` copy it. They cannot copy a masked secret, and leave the
 * copy without it. Such a copy is recognized by its folder's time, which both preserve, and by the names in it.
 */

/** Python sets a time with less precision than it read. */
const TIME_TOLERANCE_MS = 0.01;

/** Whether a new folder has the time and the entries of a real one, but for the masked entries. */
function isCopyOf(folder: string, masked: string[], at: string, copy: Stats): boolean {
  if (Math.abs((lstatOf(folder)?.mtimeMs ?? 0) - copy.mtimeMs) > TIME_TOLERANCE_MS) return false;
  const namesIn = (path: string) =>
    unlessSystemError(() => listNames(path))
      ?.filter((name) => !masked.includes(join(folder, name)))
      .sort()
      .join("/");
  return namesIn(folder) === namesIn(at);
}

/** Returns the refusal for a staged copy of a folder that lacks one of the `masked` secrets, if there is such a copy. */
export function findPartialCopy(
  stage: Stage,
  changed: string[],
  masked: string[],
  grant: Grant,
): SkillcellError | undefined {
  for (const top of masked.length > 0 ? changed : []) {
    const staged = stage.replaced.get(top);
    for (const [rest, stats] of staged ? listTree(staged) : []) {
      const secret =
        stats.isDirectory() && masked.find((path) => isCopyOf(dirname(path), masked, staged + rest, stats));
      if (!secret) continue;
      const [from, to] = [secret, join(top + rest, basename(secret))].map((path) => shownPath(grant, path));
      return maskedError(grant, "fs-write", secret, `move \`${from}\` to \`${to}\` with its folder`);
    }
  }
  return undefined;
}
