import { lstatSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { systemCode } from "../contract/errors.js";
import { isInside, realPath, statOf } from "../disk/paths.js";
import { isSkillFileName } from "../manifest/skill-files.js";
import { AGENT_FOLDERS } from "./roots.js";
import { MAX_DEPTH } from "./scan.js";

const MARKERS = [".git", "skillcell.yaml", "skillcell.lock"];
const WRITABLE_BY_ALL_AND_STICKY = 0o1002;

function namesIn(folder: string): string[] {
  if (!statOf(folder)?.isDirectory()) return [];
  try {
    return readdirSync(folder);
  } catch (error) {
    if (systemCode(error) === undefined) throw error;
    return [];
  }
}

/** A `manifest.json` does not count, because many projects have one that is not a skill's. */
function isSkillFolder(folder: string): boolean {
  return namesIn(folder).some((name) => isSkillFileName(name) && name.toLowerCase() !== "manifest.json");
}

function holdsSkill(folder: string, depth = 1): boolean {
  const inner = namesIn(folder).filter((name) => !name.startsWith(".") && name !== "node_modules");
  return (
    inner.some((name) => isSkillFolder(join(folder, name))) ||
    (depth < MAX_DEPTH && inner.some((name) => holdsSkill(join(folder, name), depth + 1)))
  );
}

function isProject(folder: string): boolean {
  const name = basename(folder);
  if (AGENT_FOLDERS.some((root) => dirname(root) === name)) return false;
  // In `.cursor/skills` and the like, the hidden folder holds an agent's settings. The project is above it.
  const roots = name.startsWith(".") ? AGENT_FOLDERS : ["skills", ...AGENT_FOLDERS];
  const isMarked =
    MARKERS.some((marker) => statOf(join(folder, marker), lstatSync)) ||
    roots.some((root) => holdsSkill(join(folder, root)));
  return isMarked && !isSkillFolder(folder);
}

/** A shared folder such as `/tmp` is nobody's own, since any user can put a file there. */
function isUsersOwn(folder: string): boolean {
  const stats = statOf(folder);
  if (!stats || !process.geteuid) return stats !== undefined;
  return stats.uid === process.geteuid() && (stats.mode & WRITABLE_BY_ALL_AND_STICKY) !== WRITABLE_BY_ALL_AND_STICKY;
}

/** A real folder and those above it, without the user's home folder, those above that, and the disk's root. */
function foldersUpFrom(start: string): string[] {
  const home = realPath(homedir());
  const folders: string[] = [];
  for (let folder = start; !isInside(folder, home) && dirname(folder) !== folder; folder = dirname(folder))
    folders.push(folder);
  return folders;
}

/** The nearest project at or above a real folder, or else that folder. Another user's project ends the search. */
export function findWorkspace(current: string): string {
  const project = foldersUpFrom(current).find(isProject);
  return project !== undefined && isUsersOwn(project) ? project : current;
}

/** The folders above a workspace, up to the root of its repository. There are none outside a repository. */
export function enclosingFolders(workspace: string): string[] {
  const folders = foldersUpFrom(workspace);
  const root = folders.findIndex((folder) => statOf(join(folder, ".git"), lstatSync));
  return folders.slice(1, root + 1);
}
