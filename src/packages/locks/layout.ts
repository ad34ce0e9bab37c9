import { homedir } from "node:os";
import { join } from "node:path";
import type { Scope } from "../../contract/scope.js";
import { sha256 } from "../../disk/files.js";
import { realPath } from "../../disk/paths.js";

export type InstallScope = Exclude<Scope, "bundled" | "worker">;

/** The paths of one scope's installed skills and of their records. */
export interface InstallLayout {
  scope: InstallScope;
  /** The real path of the folder that holds the skills. */
  root: string;
  /** The lock file's folder, where its relative paths start. */
  base: string;
  lock: string;
  /** The ledger's file. It is in the home folder, so a project cannot write it. */
  ledger: string;
  /** The journal of an install in progress, from which a killed install is completed. */
  journal: string;
}

export function systemRoot(): string {
  return process.env.SKILLCELL_SYSTEM || "/usr/local/share/skillcell/skills";
}

export function journalFolder(home: string): string {
  return join(home, "journal");
}

export function installLayouts({
  workspace,
  home,
}: {
  workspace: string;
  home: string;
}): Record<InstallScope, InstallLayout> {
  const at = (scope: InstallScope, folder: string, base: string): InstallLayout => {
    const root = realPath(folder);
    const name = `${sha256(root).slice(0, 32)}.json`;
    const lock = join(base, "skillcell.lock");
    return { scope, root, base, lock, ledger: join(home, "installs", name), journal: join(journalFolder(home), name) };
  };
  const user = at("user", join(homedir(), ".agents", "skills"), home);
  const isUsersHome = workspace === realPath(homedir());
  return {
    workspace: isUsersHome ? user : at("workspace", join(workspace, ".agents", "skills"), workspace),
    user,
    system: at("system", systemRoot(), realPath(systemRoot())),
  };
}

/** The flag that makes a command work on that scope, with a space before it. */
export function scopeFlag(scope: Scope): string {
  return scope === "workspace" ? "" : scope === "user" ? " -g" : ` --scope ${scope}`;
}
