import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, relative } from "node:path";
import { shellWord } from "../../contract/shell-word.js";
import { writeAtomically } from "../../disk/files.js";
import { isInside, realPath, statOf } from "../../disk/paths.js";
import { lstatOf } from "../../disk/transaction/entries.js";

/*
 * A jail's `~` is a private folder, with a link to each path of the user's home directory that the jail shows. Shell code inside
 * the jail makes those links, because the host never writes in a folder that a skill controls.
 *
 * What an earlier call saved under the name of a granted path would hide that path, so it is renamed. When the grant ends, the
 * link goes and the name is given back. A file beside the private folder lists the granted paths that have links.
 */

const ASIDE = ".private";

function linkedBefore(file: string): string[] {
  return statOf(file) ? readFileSync(file, "utf8").split("\0").filter(Boolean) : [];
}

/** Returns the shell code, if any link must change, and a note for each thing that it renames. */
export function linkingCode(jailHome: string, shown: string[], granted: string[]): { code?: string; notes: string[] } {
  const user = realPath(homedir());
  const linkOf = (path: string) => join(jailHome, relative(user, path));
  const own = [...new Set([...shown, ...granted].filter((path) => isInside(user, path) && path !== user))];
  const tops = own.filter((path) => !own.some((other) => other !== path && isInside(other, path)));
  const list = `${jailHome}.links`;
  const before = linkedBefore(list);
  const ended = before.filter(
    (path) => !tops.some((top) => isInside(top, path)) && lstatOf(linkOf(path))?.isSymbolicLink(),
  );
  const linked = [...tops.filter((path) => granted.includes(path)), ...ended];
  if (String(linked) !== String(before)) writeAtomically(list, linked.join("\0"));

  const lines = ended
    .map(linkOf)
    .map((link) => `rm ${shellWord(link)} && mv ${shellWord(link + ASIDE)} ${shellWord(link)}`);
  const notes: string[] = [];
  for (const path of tops) {
    const link = linkOf(path);
    const linking = `ln -sn ${shellWord(path)} ${shellWord(link)}`;
    const found = ended.some((each) => isInside(each, path)) ? undefined : lstatOf(link);
    if (!found) lines.push(`[ -e ${shellWord(link)} ] || { mkdir -p ${shellWord(dirname(link))} && ${linking}; }`);
    else if (!found.isSymbolicLink() && granted.includes(path) && realPath(link) !== realPath(path)) {
      const aside = link + ASIDE + (lstatOf(link + ASIDE) ? `-${Date.now()}` : "");
      notes.push(
        `\`~/${relative(user, path)}\` now leads to your own. What the skill had saved under that name is at \`${aside}\`.`,
      );
      lines.push(`mv ${shellWord(link)} ${shellWord(aside)} && ${linking}`);
    }
  }
  return { code: lines.length > 0 ? `{ ${lines.join("; ")}; } 2>/dev/null; exec "$@"` : undefined, notes };
}
