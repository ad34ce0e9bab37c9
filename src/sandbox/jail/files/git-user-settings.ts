import { homedir } from "node:os";
import { join } from "node:path";
import { absolutePath } from "../../../disk/paths.js";
import { formatSettings, parseSettings, type Section, type Setting, setting, unquoted } from "./git-settings.js";
import { readSettings, readSmall } from "./git-views.js";

/*
 * A jail has neither the system's git settings nor the user's home folder. It gets both kinds of settings in one file, and a copy of
 * each file that they name. Every jail with a repository gets those that decide what git stores, or it would commit other bytes.
 */

export const SYSTEM_SETTINGS = "/etc/gitconfig";

const DECIDES_CONTENT = /^(?:filter\..*|includeif\.path|core\.(?:autocrlf|eol|safecrlf|attributesfile|excludesfile))$/;
const NAMES_FILE = /^core\.(?:attributesfile|excludesfile)$/;
const MAX_DEPTH = 3;

/** Puts a file in the jail, and returns its path there. */
type Show = (content: string | Buffer) => string;

const forContent = (sections: Section[]): Section[] =>
  sections.map((section) => ({
    ...section,
    settings: section.settings.filter(({ key }) => DECIDES_CONTENT.test(`${section.name}.${key}`)),
  }));

/** Formats settings, with a copy in place of each file that they name. `select` chooses among an included file's settings. */
function withCopies(sections: Section[], select: typeof forContent, show: Show, depth = 0): string {
  function relocate(section: string, each: Setting): Setting[] {
    const isInclude = section === "includeif";
    if (!isInclude && !NAMES_FILE.test(`${section}.${each.key}`)) return [each];
    const written = unquoted(each.value);
    // Git looks for a relative path in the repository.
    if (!/^[~/]/.test(written)) return [each];
    const path = absolutePath(homedir(), written);
    const content = isInclude
      ? depth < MAX_DEPTH && withCopies(select(readSettings(path)), select, show, depth + 1)
      : readSmall(path);
    return content ? [setting(each.key, JSON.stringify(show(content)))] : [];
  }
  const kept = sections
    .map((section) => ({ ...section, settings: section.settings.flatMap((each) => relocate(section.name, each)) }))
    .filter(({ settings }) => settings.length > 0);
  return kept.length > 0 ? formatSettings(kept) : "";
}

/** The text of a jail's `SYSTEM_SETTINGS`. `given` has the user's cleaned settings, if the jail is to get them all. */
export function userSettings(given: string | undefined, show: Show): string {
  const folder = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git");
  const settings = [
    setting("attributesFile", JSON.stringify(join(folder, "attributes"))),
    setting("excludesFile", JSON.stringify(join(folder, "ignore"))),
  ];
  const base = [{ name: "core", header: "[core]", settings }, ...forContent(readSettings(SYSTEM_SETTINGS))];
  if (given !== undefined) return withCopies([...base, ...parseSettings(given)], (all) => all, show);
  const own = [join(folder, "config"), join(homedir(), ".gitconfig")].flatMap((path) => readSettings(path));
  return withCopies([...base, ...forContent(own)], forContent, show);
}
