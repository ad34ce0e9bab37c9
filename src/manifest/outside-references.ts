import { posix } from "node:path";

/** A path in a skill's Markdown that leads out of the skill's folder, and so is dead once the skill is installed alone. */
export interface OutsideReference {
  written: string;
  line: number;
  /** The path from the skill's folder. Absent for a path that starts at a plugin's folder. */
  target?: string;
  /** Whether it is a Markdown link. Any other text may only be an example, so it counts only if its target exists. */
  isLink: boolean;
}

const REFERENCE =
  /(\]\(<?|^ {0,3}\[[^\]\n]{1,100}\]: +)?(?<![\w./-])((?:(\$\{?CLAUDE_PLUGIN_ROOT\}?)|(\{baseDir\}|\$\{?(?:CLAUDE_)?SKILL_DIR\}?)\/\.\.|(?:\.\/)?\.\.)\/[^\s`'"<>()[\]#*,;|]{0,300}[^\s`'"<>()[\]#*,;|.:/])/gmu;

/** `file` is the Markdown file's path within the skill. Each path is returned once. */
export function outsideReferences(file: string, text: string): OutsideReference[] {
  const found = new Map<string, OutsideReference>();
  let isFenced = false;
  for (const [at, line] of text.split(/\r\n?|\n/).entries()) {
    if (/^\s*(?:```|~~~)/.test(line)) isFenced = !isFenced;
    if (!line.includes("../") && !line.includes("PLUGIN_ROOT")) continue;
    for (const [, link, written = "", plugin, own] of line.matchAll(REFERENCE)) {
      const path = written.replaceAll("%20", " ");
      const target = plugin ? undefined : own ? posix.join(".", path.slice(own.length)) : posix.join(file, "..", path);
      if (found.has(written) || (target !== undefined && !/^\.\.\/(?:\.\.\/)*(?!\.\.$)[^/]/.test(target))) continue;
      found.set(written, { written, line: at + 1, target, isLink: link !== undefined && !isFenced });
    }
  }
  return [...found.values()];
}
