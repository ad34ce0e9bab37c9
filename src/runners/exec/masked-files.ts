import { basename } from "node:path";
import type { Skill } from "../../contract/contract.js";
import { shellWord } from "../../contract/shell-word.js";
import { isInside } from "../../disk/paths.js";
import { shownPath } from "../../policy/file-access.js";
import type { Grant } from "../../policy/grant.js";
import { holdsSecrets } from "../../policy/secret-links.js";
import { namedPaths } from "../../sandbox/jail/files/named-paths.js";
import { scriptText, withSkillFolder } from "./script-text.js";

/**
 * A script that audits a folder may pass over a masked file without a word, and report that all is well. Returns a note if the line
 * names a folder with masked files, and a script of the skill that has one of their names in quotes.
 */
export function maskedFilesNote(
  words: string[],
  skill: Skill,
  grant: Grant,
  { hidden, errors }: { hidden: string[]; errors: string },
): string | undefined {
  const secrets = hidden.filter((path) => holdsSecrets(grant.workspace, path));
  if (secrets.length === 0) return undefined;
  const named = namedPaths(withSkillFolder(words, skill.path), grant.cwd, "whole").map(({ real }) => real);
  const code = named.filter((path) => isInside(skill.path, path)).map(scriptText);
  const isSought = (name: string) => code.some((text) => [`"${name}`, `'${name}`].some((each) => text.includes(each)));
  const [first, ...others] = secrets
    .filter((path) => named.some((folder) => folder !== path && isInside(folder, path)) && isSought(basename(path)))
    .map((path) => shownPath(grant, path))
    // A file that the script itself has complained of is reported as blocked.
    .filter((path) => !errors.includes(path));
  if (first === undefined) return undefined;
  const more = others.length > 0 ? ` and ${others.length} more` : "";
  return `The script could not see \`${first}\`${more}, which may hold secrets. To allow it: skillcell approve ${shellWord(skill.contract.name)} --allow ${shellWord(`fs-read:${first}`)}`;
}
