import { findOnPath } from "../../disk/find-program.js";
import { builtFile } from "../../disk/installation.js";
import { realPath } from "../../disk/paths.js";

/** Homebrew deletes `Cellar/<formula>/<version>` at an upgrade, and points `opt/<formula>` at the new version. */
export function lastingPath(path: string): string {
  const linked = path.replace(/\/Cellar\/([^/]+)\/[^/]+(?=\/)/, "/opt/$1");
  return linked !== path && realPath(linked) === realPath(path) ? linked : path;
}

/**
 * The words that start Skillcell in an agent's entry. A shared file holds no path of this machine. The user's own file
 * has absolute paths, because a desktop application starts its servers with a bare `PATH`.
 */
export function ownCommand(isShared: boolean): string[] {
  return isShared ? ["skillcell"] : [process.execPath, builtFile("skillcell.cjs")].map(lastingPath);
}

/** What to tell a user whose agent could not start the entries of a shared file. */
export function missingCommandWarning(): string | undefined {
  return findOnPath("skillcell") || findOnPath("skillcell.cmd")
    ? undefined
    : "`skillcell` is not on your `PATH`, so an agent cannot start it by that name. Install it with `npm install -g`.";
}
