import { lstatSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { AGENT_NAMES, agentFolder } from "../catalog/agents.js";
import { SkillcellError } from "../contract/errors.js";
import { isInside, realPath, statOf } from "../disk/paths.js";
import { entryAt } from "../disk/transaction/entries.js";
import type { InstallLayout } from "../packages/locks/layout.js";
import type { Edit } from "./transaction.js";

/**
 * Refuses a skills folder that links out of the workspace, because a cloned project must not choose where an install
 * writes.
 */
export function checkWithinWorkspace(workspace: string, folder: string): void {
  if (isInside(workspace, realPath(folder))) return;
  throw new SkillcellError(
    "permission_denied",
    `A skills folder of this workspace leads out of it, to \`${realPath(folder)}\`.`,
    {
      hint: "Replace the link with a folder, or install for your user with `-g`.",
    },
  );
}

function isLinkTo(target: string, path: string): boolean {
  const link = entryAt(path)?.target;
  return link !== undefined && realPath(resolve(dirname(path), link)) === realPath(target);
}

/** The agents that have a link to a skill already, whoever made it. */
export function linkedAgents({ scope, base, root }: InstallLayout, name: string): string[] {
  return AGENT_NAMES.filter((agent) => {
    const folder = realPath(agentFolder(agent, scope === "workspace" ? base : undefined));
    return folder !== root && isLinkTo(join(root, name), join(folder, name));
  });
}

/** The edits that link a skill into the folders of the agents in `wanted`, and unlink it from the others in `had`. */
export function linkEdits(layout: InstallLayout, name: string, had: string[], wanted: string[]): Edit[] {
  const workspace = layout.scope === "workspace" ? layout.base : undefined;
  const foldersOf = (agents: string[]) => agents.map((agent) => realPath(agentFolder(agent, workspace)));
  const [target, kept] = [join(layout.root, name), foldersOf(wanted)];
  return [...new Set([...foldersOf(had), ...kept])].flatMap((folder): Edit[] => {
    if (folder === layout.root) return [];
    if (workspace) checkWithinWorkspace(workspace, folder);
    const path = join(folder, name);
    const isOurs = isLinkTo(target, path);
    if (!kept.includes(folder)) return isOurs ? [{ kind: "link", path }] : [];
    if (isOurs) return [];
    if (!statOf(path, lstatSync)) return [{ kind: "link", path, content: relative(folder, target), isShared: true }];
    throw new SkillcellError("conflict", `\`${path}\` is there already, and Skillcell did not make it.`, {
      hint: "Move it aside, or install under another name with `--as`.",
    });
  });
}
