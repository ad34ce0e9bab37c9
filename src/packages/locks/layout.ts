import { homedir } from "node:os";
import { join } from "node:path";
import type { Scope } from "../../contract/scope.js";
import { sha256 } from "../../disk/files.js";
import { realPath } from "../../disk/paths.js";

export type InstallScope = Exclude<Scope, "bundled" | "worker">;

/** Where one scope's installed skills and their records lie. */
export interface InstallLayout {
  scope: InstallScope;
  /** The real path of the folder that holds them. */
  root: string;
  /** The lock file's folder, where its relative paths start. */
  base: string;
  lock: string;
  /** What this home knows of them. Unlike the lock file, no one else can write it. */
  ledger: string;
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
