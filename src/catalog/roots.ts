import { homedir } from "node:os";
import { join } from "node:path";
import type { Scope } from "../contract/contract.js";
import { builtFile } from "../disk/installation.js";
import { systemRoot } from "../packages/locks/layout.js";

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
  const scopes: [Scope, string[]][] = [
    ["workspace", [...workspacePaths, ...under(workspace, ["skills", ...AGENT_FOLDERS])]],
    ["user", [...userPaths, ...under(homedir(), AGENT_FOLDERS)]],
    ["system", [systemRoot()]],
    ["bundled", [builtFile("skills")]],
  ];
  return scopes.flatMap(([scope, paths]) => paths.map((path) => ({ scope, path })));
}
