import { homedir } from "node:os";
import { join, relative } from "node:path";
import type { Scope } from "../contract/scope.js";
import { builtFile } from "../disk/installation.js";
import { isInside, realPath } from "../disk/paths.js";
import { systemRoot } from "../packages/locks/layout.js";
import { holdsSecrets } from "../policy/secret-links.js";
import { looksSecret } from "../policy/sensitive-paths.js";
import { AGENT_NAMES, agentFolder } from "./agents.js";

export interface Root {
  scope: Scope;
  path: string;
}

export interface SearchPaths {
  workspace: string;
  home: string;
  workspacePaths: string[];
  userPaths: string[];
}

export const AGENT_FOLDERS = [".agents/skills", ".claude/skills"];

/** Where skills are looked for, in order of precedence. */
export function rootsOf({ workspace, workspacePaths, userPaths }: SearchPaths): Root[] {
  const under = (base: string, folders: string[]) => folders.map((folder) => join(base, folder));
  // `add --agent` links into each agent's own folder, and other installers copy skills there.
  const agents = (base: string | undefined) => AGENT_NAMES.map((agent) => agentFolder(agent, base));
  const scopes: [Scope, string[]][] = [
    ["workspace", [...workspacePaths, ...under(workspace, ["skills", ...AGENT_FOLDERS]), ...agents(workspace)]],
    ["user", [...userPaths, ...under(homedir(), AGENT_FOLDERS), ...agents(undefined)]],
    ["system", [systemRoot()]],
    ["bundled", [builtFile("skills")]],
  ];
  return scopes.flatMap(([scope, paths]) => Array.from(new Set(paths), (path) => ({ scope, path })));
}

/**
 * Returns a test of whether an untrusted skill may name a real path as part of itself, such as through a link. The path
 * must be in a skills root, or in the part of the workspace that needs no approval to read.
 *
 * Links to the workspace's own roots are not resolved, because the project chooses where they lead.
 */
export function freelyReadable(searchPaths: SearchPaths): (real: string) => boolean {
  const { workspace, home } = searchPaths;
  let roots: string[] | undefined;
  return (real) => {
    const isFree = isInside(workspace, real) && !isInside(home, real) && !holdsSecrets(workspace, real);
    if (isFree && !isInside(workspace, realPath(homedir()))) return true;
    roots ??= rootsOf(searchPaths).map(({ scope, path }) => (scope === "workspace" ? path : realPath(path)));
    return roots.some((root) => isInside(root, real) && !looksSecret(relative(root, real)));
  };
}
