import { lstatSync, readdirSync } from "node:fs";
import { join, relative } from "node:path";
import { systemCode } from "../../contract/errors.js";
import { statOf } from "../../disk/paths.js";

/*
 * In a jail `~` is a private folder, so a file that a line saves as `~/out.txt` would seem lost. This module finds such files.
 * It passes over names that start with a dot, which programs use for their own settings and caches.
 */

const MAX_ENTRIES = 500;

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder).filter((name) => !name.startsWith("."));
  } catch (error) {
    if (systemCode(error) === undefined) throw error;
    return [];
  }
}

/** The time of each file's last change, nearest the top first. It follows no link, since links lead to the user's own folders. */
function changeTimes(home: string): Map<string, number> {
  const times = new Map<string, number>();
  const paths = namesIn(home).map((name) => join(home, name));
  for (const [at, path] of paths.entries()) {
    if (at >= MAX_ENTRIES) break;
    const stats = statOf(path, lstatSync);
    if (stats?.isFile()) times.set(path, stats.ctimeMs);
    if (stats?.isDirectory()) for (const name of namesIn(path)) paths.push(join(path, name));
  }
  return times;
}

/** Returns a function to call after the command. That gives a note, if the command wrote a file in its private home. */
export function watchHome(home: string): () => string | undefined {
  const before = changeTimes(home);
  return () => {
    const [first, ...others] = [...changeTimes(home)].flatMap(([path, time]) =>
      before.get(path) === time ? [] : path,
    );
    const more = others.length > 0 ? `, with ${others.length} more` : "";
    return (
      first &&
      `In the jail, \`~\` is the skill's private home folder. So \`~/${relative(home, first)}\` is at \`${first}\`${more}.`
    );
  };
}
