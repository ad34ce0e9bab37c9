import { homedir } from "node:os";
import { delimiter, dirname, isAbsolute, relative } from "node:path";
import { findWorkspace } from "../../catalog/workspace.js";
import { SkillcellError } from "../../contract/errors.js";
import { shellWord } from "../../contract/shell-word.js";
import { findOnPath } from "../../disk/find-program.js";
import { isInside, realPath, toPosix } from "../../disk/paths.js";
import type { Installer } from "../../install/installer.js";
import { parseLauncher } from "../../packages/dependencies/launchers.js";
import type { AdoptedEntry } from "../../packages/locks/lock-file.js";
import { type ConfigFile, type Entry, identify, parseConfig, readText } from "./config-file.js";
import type { Confinement } from "./definition.js";
import { keysToRestore, rewriteEntry } from "./entry.js";
import type { Place } from "./named-resources.js";
import { lastingPath, ownCommand } from "./own-command.js";

/* Decides whose file a configuration is, and what its entries become. */

export interface OpenConfig extends ConfigFile {
  scope: "workspace" | "user";
  /** The folder that the file belongs to. The user's own settings have none. */
  project?: string;
}

export function openConfig(file: string, workspace: string): OpenConfig {
  const text = readText(file);
  const { client, project } = identify(file, text, workspace);
  const config = { ...parseConfig(file, client, text), project };
  if (project === undefined || isInside(project, realPath(homedir()))) return { ...config, scope: "user" };
  if (project === workspace || findWorkspace(project) === workspace) return { ...config, scope: "workspace" };
  throw new SkillcellError("usage", `\`${file}\` belongs to another project than this workspace, \`${workspace}\`.`, {
    hint: `Run the command there: \`cd ${shellWord(project)}\`.`,
  });
}

export function placeOf({ client, scope, project }: OpenConfig, { path }: Entry, workspace: string): Place {
  // `~/.claude.json` also has entries for single projects.
  const own = path.length > 2 && isAbsolute(path[1] as string) ? path[1] : undefined;
  // An agent reads a project's file in the home directory from every folder below it.
  return scope === "workspace" ? { client, workspace, project } : { client, project: own };
}

/** A file as a lock entry names it. */
export function recordedPath({ file, scope }: OpenConfig, workspace: string): string {
  return scope === "workspace"
    ? toPosix(relative(workspace, `${realPath(dirname(file))}/${relative(dirname(file), file)}`))
    : file;
}

/** Claude Desktop starts a server with the system's `PATH`, which lacks the programs that the user installed. */
function desktopPath({ command }: Confinement["definition"]): Record<string, string> {
  if (!command || process.platform === "win32") return {};
  const programs = parseLauncher(command) ? ["node", "python3", "git"] : [command[0] as string, "node", "python3"];
  const folders = programs.flatMap((name) => findOnPath(name) ?? []).map((path) => dirname(lastingPath(path)));
  return { PATH: [...new Set([...folders, "/usr/local/bin", "/usr/bin", "/bin"])].join(delimiter) };
}

/** The entry that starts the skill `name`, and the record from which the old one can be restored. */
export function rewritten(
  installer: Installer,
  config: OpenConfig,
  { path, keys }: Entry,
  name: string,
  { definition, masked, moved, forwarded }: Confinement,
): { entry: Entry; record: AdoptedEntry } {
  const { home, workspace } = installer.host;
  const { client, scope, project } = config;
  const isShared = scope === "workspace";
  const where = isShared && project === workspace && client.projectVariable;
  // The user's own entry names the skill by its path, so that no project can put a skill of the same name in its place.
  const words = [
    ...ownCommand(isShared),
    "mcp",
    isShared ? name : installer.installPath(name),
    ...(where ? ["--workspace", where] : []),
  ];
  const hasOwnHome = Boolean(process.env.SKILLCELL_HOME);
  const { keys: next, added } = rewriteEntry(client, keys, {
    words,
    env: {
      ...moved,
      ...(hasOwnHome && !isShared && { SKILLCELL_HOME: home }),
      ...(client.name === "claude-desktop" && desktopPath(definition)),
    },
    // Codex clears a server's environment.
    forwarded: [...forwarded, ...(hasOwnHome && isShared && client.name === "codex" ? ["SKILLCELL_HOME"] : [])],
  });
  const record = {
    agent: client.name,
    file: recordedPath(config, workspace),
    path,
    keys: keysToRestore(client, keys, masked),
    added: added.length > 0 ? added : undefined,
  };
  return { entry: { path, keys: next }, record };
}
