import { dirname, join, relative } from "node:path";
import ignore from "ignore";
import { statOf, toPosix } from "../disk/paths.js";
import { readIfPresent } from "../packages/locks/records.js";
import { type FileMap, hashesOf } from "../packages/store/files.js";

/*
 * A team may commit an installed skill's folder. Git then leaves out each file that a `.gitignore` matches, the project's or the
 * skill's own, such as `lib/util.py` or `sample.log`. A clone lacks those files, though nobody has edited the skill.
 */

/** Whether a `.gitignore` between a file and its repository's top matches it. A deeper one overrides those above. */
function isIgnored(path: string, rulesIn: (folder: string) => string | undefined): boolean {
  for (let folder = dirname(path); ; folder = dirname(folder)) {
    const { ignored, unignored } = ignore({ ignoreCase: false })
      .add(rulesIn(folder) ?? "")
      .test(toPosix(relative(folder, path)));
    if (ignored || unignored) return ignored;
    if (statOf(join(folder, ".git")) || dirname(folder) === folder) return false;
  }
}

/** Whether a folder holds the locked files unchanged, but for some that git would not have committed. `found` has its files' hashes. */
export function lacksOnlyIgnored(skillFolder: string, found: Map<string, string>, locked: FileMap): boolean {
  const hashes = hashesOf(locked);
  if ([...found].some(([path, hash]) => hashes.get(path) !== hash)) return false;
  const rulesIn = (folder: string) => {
    const file = join(folder, ".gitignore");
    return locked.get(toPosix(relative(skillFolder, file)))?.bytes.toString() ?? readIfPresent(file);
  };
  const missing = [...hashes.keys()].filter((path) => !found.has(path));
  return missing.length > 0 && missing.every((path) => isIgnored(join(skillFolder, path), rulesIn));
}
