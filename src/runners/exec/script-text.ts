import { KB } from "../../contract/units.js";
import { readBounded } from "../../disk/files.js";
import { statOf } from "../../disk/paths.js";

const MAX_SCRIPT = 256 * KB;

/** The text of a script that a line names, for a note about it. It is empty for anything but a small file. */
export function scriptText(path: string): string {
  const stats = statOf(path);
  return stats?.isFile() && stats.size <= MAX_SCRIPT ? readBounded(path, MAX_SCRIPT).toString() : "";
}

/** Fills in `$SKILL_DIR` at the start of a line's words. */
export const withSkillFolder = (words: string[], folder: string): string[] =>
  words.map((word) => word.replace(/^\$\{?(?:CLAUDE_)?SKILL_DIR\}?/, () => folder));
