import { lstatSync, readdirSync } from "node:fs";
import { join, relative } from "node:path";
import { systemCode } from "../../contract/errors.js";
import { statOf } from "../../disk/paths.js";
import { protectedName } from "../../policy/sensitive-paths.js";

/*
 * In a jail `~` is a private folder, so a file that a line saves as `~/out.txt` would seem lost. This module finds such files.
 * It passes over names that start with a dot, which programs use for their own settings and caches. The settings of agents, git and
 * shells are the exception, since a script that writes those means to change the user's own.
 */

const MAX_ENTRIES = 500;

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder).filter((name) => !name.startsWith(".") || protectedName(name) !== undefined);
  } catch (error) {
    if (systemCode(error) === undefined) throw error;
    return [];
  }
}

/** Each file's version, which a rename keeps, nearest the top first. It follows no link, since links lead to the user's own folders. */
function versionsIn(home: string): Map<string, string> {
  const versions = new Map<string, string>();
  const paths = namesIn(home).map((name) => join(home, name));
  for (const [at, path] of paths.entries()) {
    if (at >= MAX_ENTRIES) break;
    const stats = statOf(path, lstatSync);
    if (stats?.isFile()) versions.set(path, `${stats.ino} ${stats.size} ${stats.mtimeMs}`);
    if (stats?.isDirectory()) for (const name of namesIn(path)) paths.push(join(path, name));
  }
  return versions;
}

/** Returns a function to call after the command. That gives a note, if the command wrote a file in its private home. */
export function watchHome(home: string): () => string | undefined {
  const before = new Set(versionsIn(home).values());
  return () => {
    const [first, ...others] = [...versionsIn(home)].flatMap(([path, version]) => (before.has(version) ? [] : path));
    const more = others.length > 0 ? `, with ${others.length} more` : "";
    return (
      first &&
      `In the jail, \`~\` is the skill's private home folder. So \`~/${relative(home, first)}\` is at \`${first}\`${more}.`
    );
  };
}
