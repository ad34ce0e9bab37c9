import { homedir } from "node:os";
import { relative } from "node:path";
import { isInside, realPath } from "../disk/paths.js";
import { looksSecret } from "../policy/sensitive-paths.js";
import { rootsOf, type SearchPaths } from "./roots.js";

/**
 * Gives a test of whether a real path may be read as a part of a skill on a stranger's word: it is in a skills root, or
 * in the workspace where that is free to read. The workspace's own roots are not followed, since it chooses where they lead.
 */
export function freelyReadable(searchPaths: SearchPaths): (real: string) => boolean {
  const { workspace, home } = searchPaths;
  let roots: string[] | undefined;
  return (real) => {
    const isFree = isInside(workspace, real) && !isInside(home, real) && !looksSecret(relative(workspace, real));
    if (isFree && !isInside(workspace, realPath(homedir()))) return true;
    roots ??= rootsOf(searchPaths).map(({ scope, path }) => (scope === "workspace" ? path : realPath(path)));
    return roots.some((root) => isInside(root, real) && !looksSecret(relative(root, real)));
  };
}
