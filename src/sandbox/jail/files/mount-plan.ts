import { lstatSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { SkillcellError } from "../../../contract/errors.js";
import { isFilePermission, type Permission } from "../../../contract/permission.js";
import { isInside, realPath, statOf } from "../../../disk/paths.js";
import { forbids } from "../../../policy/coverage.js";
import { isUnwritableSecret } from "../../../policy/file-access.js";
import { type Grant, isUpload, targetsOf } from "../../../policy/grant.js";
import { isBareSettings } from "../../../policy/secret-files.js";
import type { Mount } from "../backends/backend.js";
import { SYSTEM_SETTINGS, userSettings } from "./git-user-settings.js";
import { cleanGitConfig, indexIgnoring, linkedRepository } from "./git-views.js";
import { type Survey, tooMany } from "./survey.js";
import { PROGRAM_FOLDERS } from "./system-paths.js";

/** The most mounts that may mask paths. Each takes three of the 9,000 arguments that bubblewrap accepts. */
const MAX_COVERS = 2000;

/** What a jail shows beside its grant. */
export interface BaseMounts {
  /** The skill's folder. */
  folder: string;
  /** Programs' installs and dependencies. */
  readable: string[];
  /** Folders in the skill's that its digest leaves out, and an interpreter would read. */
  unverified: string[];
  /** Mounts to add as they are, such as a private home folder. */
  extra?: Mount[];
  /** Text to show in place of some files, by their paths. */
  replaced?: Map<string, string>;
}

export interface MountPlan {
  mounts: Mount[];
  /** The granted paths that the skill may write. None lies under another that is writable. */
  writable: string[];
  /** Those of them that do not exist yet. */
  missing: string[];
  shows(path: string): boolean;
  isWritable(path: string): boolean;
}

export interface PlanOptions {
  /** Whether writes go to an overlay, and are checked before they land. */
  isStaged: boolean;
  /** Writes a file for the jail to show in place of a real one, and returns its path. */
  substitute(content: string | Buffer): string;
}

class Planner {
  readonly mounts = new Map<string, Mount>();
  readonly #grant: Grant;
  readonly #isStaged: boolean;

  constructor(grant: Grant, isStaged: boolean) {
    this.#grant = grant;
    this.#isStaged = isStaged;
  }

  /** The mount that decides what a path shows. */
  over(path: string): Mount | undefined {
    return this.mounts.get(path) ?? (dirname(path) === path ? undefined : this.over(dirname(path)));
  }

  readonly shows = (path: string): boolean => {
    const access = this.over(path)?.access;
    return access
      ? access !== "hidden" && access !== "empty"
      : PROGRAM_FOLDERS.some((folder) => isInside(folder, path));
  };

  readonly isWritable = (path: string): boolean => {
    const mount = this.over(path);
    return mount?.access === "write" && mount.source === undefined;
  };

  isDenied(target: string): boolean {
    return this.#grant.denials.some((denial) => forbids(denial, { kind: "fs-read", target }));
  }

  /**
   * A program could move a cover aside by renaming a folder above it. A mount point cannot be renamed, so each folder on
   * the way becomes one. An overlay needs none of this, as it renames no folder that existed before.
   */
  cover(mount: Mount): void {
    const above = this.#isStaged ? undefined : this.over(dirname(mount.path));
    for (let path = dirname(mount.path); above?.access === "write" && path !== above.path; path = dirname(path)) {
      this.mounts.set(path, { path, access: "write" });
    }
    this.mounts.set(mount.path, mount);
  }

  shield(path: string): void {
    if (this.isWritable(path) && statOf(path, lstatSync)?.isSymbolicLink() === false)
      this.cover({ path, access: "read" });
  }

  hide(path: string): void {
    const stats = statOf(path);
    if (stats && this.shows(path)) this.cover({ path, access: "hidden", isFolder: stats.isDirectory() });
  }

  show(path: string): void {
    if (!this.shows(path) && !this.isDenied(path)) this.mounts.set(path, { path, access: "read" });
  }
}

/** Mounts the granted paths, and returns the writable ones. */
function openGrants(planner: Planner, grant: Grant, { guarded }: Survey, isStaged: boolean): string[] {
  const isOpen = ({ target = "" }: Permission) =>
    !planner.isDenied(target) && (isUpload(grant, target) || !grant.sealed.some((folder) => isInside(folder, target)));
  const order = ({ kind, target = "" }: Permission) => 2 * target.length + Number(kind === "fs-read");
  const granted = grant.permissions.filter(isFilePermission).filter(isOpen);
  const writable: string[] = [];
  for (const { kind, target: path = "" } of granted.toSorted((a, b) => order(a) - order(b))) {
    if (path === "/")
      throw new SkillcellError("sandbox_unavailable", "A jail cannot be given the whole disk.", {
        hint: "Name the folders that the skill needs.",
      });
    const writes = kind === "fs-write" && (isStaged || !guarded.has(path));
    // The home folder is hidden later, so the uploads in it need a mount of their own even under a wider grant.
    if (path !== grant.uploads && (writes ? planner.isWritable(path) : planner.shows(path))) continue;
    if (writes) writable.push(path);
    if (writes || statOf(path)) planner.mounts.set(path, { path, access: writes ? "write" : "read" });
  }
  return writable;
}

/**
 * Makes protected paths read-only. In an overlay their changes are held instead, except for `.git`, or every `git
 * status` would leave a held change.
 */
function shieldProtected(planner: Planner, grant: Grant, survey: Survey, isStaged: boolean): void {
  const isNamed = (path: string) =>
    grant.permissions.some(({ kind, target }) => kind === "fs-write" && target === path);
  const paths = isStaged
    ? survey.protectedPaths.filter((path) => basename(path) === ".git" && !isNamed(path))
    : [...survey.protectedPaths, ...survey.guarded.places];
  const secrets = targetsOf(grant, "fs-read").filter((path) => isUnwritableSecret(grant, path));
  for (const path of [...paths, ...secrets].sort()) planner.shield(path);
}

function applyDenials(planner: Planner, grant: Grant): void {
  for (const { kind, target } of grant.denials.filter(isFilePermission)) {
    if (target === undefined) continue;
    if (kind === "fs-read") planner.hide(target);
    else planner.shield(target);
    if (kind === "fs-write" && planner.isWritable(target)) {
      throw new SkillcellError(
        "sandbox_unavailable",
        `A jail cannot deny writing \`${target}\`, which does not exist.`,
        {
          hint: "Create it, or grant a narrower folder.",
        },
      );
    }
  }
}

/** Shows a repository's settings without their credentials, since git gives up on settings that it cannot read. */
function showSettings(planner: Planner, path: string, { substitute }: PlanOptions): void {
  // Git LFS stores each file that it filters, even for `git status`, and so fails in a read-only repository.
  const needsStorage = !planner.isWritable(dirname(path)) && statOf(join(dirname(path), "lfs"));
  const text = cleanGitConfig(path) + (needsStorage ? "[lfs]\n\tstorage = /dev/shm/git-lfs\n" : "");
  planner.cover({ path, access: "read", source: substitute(text) });
}

function maskSecrets(planner: Planner, { hidden }: Survey, options: PlanOptions): void {
  for (const { path, isFolder } of hidden) {
    if (!planner.shows(path)) continue;
    const isGitConfig = /\/\.git\/(?:.+\/)?config(?:\.worktree)?$/.test(path) || isBareSettings(path);
    if (isGitConfig && !isFolder) showSettings(planner, path, options);
    else planner.cover({ path, access: "hidden", isFolder });
    if (planner.mounts.size > MAX_COVERS) throw tooMany(`more than ${MAX_COVERS} secrets and repositories`, path);
  }
}

/** Shows the repository of a linked worktree, read-only. */
function showRepository(planner: Planner, grant: Grant, options: PlanOptions): void {
  const { workspace } = grant;
  if (!planner.shows(workspace)) return;
  const linked = linkedRepository(workspace);
  if (linked && !planner.shows(linked.common) && !planner.isDenied(linked.common)) {
    const { own, common } = linked;
    planner.show(common);
    // Other worktrees and submodules have settings of their own.
    const others = [join(common, "worktrees"), join(common, "modules")];
    for (const path of others.filter((each) => statOf(each))) planner.mounts.set(path, { path, access: "empty" });
    planner.show(own);
    const settings = [common, own].flatMap((folder) =>
      readdirSync(folder).flatMap((name) => (/^config(?:\.worktree)?$/.test(name) ? [join(folder, name)] : [])),
    );
    for (const path of settings) showSettings(planner, path, options);
    for (const keys of [common, own].map((folder) => join(folder, "git-crypt")))
      if (!grant.permissions.some(({ kind }) => kind === "secret-files") && !planner.mounts.has(keys))
        planner.hide(keys);
  }
}

/** Keeps git from taking a masked file for a changed one, in the workspace's repository and in each one within it. */
function patchIndexes(planner: Planner, { workspace }: Grant, survey: Survey, { substitute }: PlanOptions): void {
  const masked = survey.hidden.map(({ path }) => path).filter((path) => !path.includes("/.git/"));
  const nested = survey.protectedPaths.filter((path) => basename(path) === ".git").map((path) => dirname(path));
  for (const top of new Set([workspace, ...nested])) {
    if (!planner.shows(top) || !masked.some((path) => isInside(top, path))) continue;
    const index = join(linkedRepository(top)?.own ?? join(top, ".git"), "index");
    const isPlain = planner.shows(index) && !planner.isWritable(index) && realPath(index) === index;
    const patched = isPlain && indexIgnoring(index, top, masked);
    if (patched) planner.cover({ path: index, access: "read", source: substitute(patched) });
  }
}

/** Gives git the settings of the system and the user. `given` has all of the user's, for a jail that runs the user's own tools. */
function showUserSettings(
  planner: Planner,
  grant: Grant,
  survey: Survey,
  given: string | undefined,
  { substitute }: PlanOptions,
): void {
  const repositories = [join(grant.workspace, ".git"), ...survey.protectedPaths];
  const hasRepository = repositories.some((path) => basename(path) === ".git" && planner.shows(path) && statOf(path));
  if ((given === undefined && !hasRepository) || planner.isWritable(SYSTEM_SETTINGS)) return;
  const text = userSettings(given, (content) => {
    const path = substitute(content);
    planner.mounts.set(path, { path, access: "read" });
    return path;
  });
  if (text) planner.mounts.set(SYSTEM_SETTINGS, { path: SYSTEM_SETTINGS, access: "read", source: substitute(text) });
}

/** Turns a grant into mounts. Nothing else of this machine exists in the jail, but for the system's programs. */
export function planMounts(grant: Grant, baseMounts: BaseMounts, survey: Survey, options: PlanOptions): MountPlan {
  const { folder, readable, unverified, extra = [], replaced = [] } = baseMounts;
  const planner = new Planner(grant, options.isStaged);
  const writable = openGrants(planner, grant, survey, options.isStaged);
  if (!planner.shows(folder)) planner.mounts.set(folder, { path: folder, access: "read" });
  else if (!planner.mounts.has(folder)) planner.shield(folder);
  shieldProtected(planner, grant, survey, options.isStaged);
  for (const path of [...readable].sort()) if (!planner.over(path)) planner.show(path);
  for (const path of [...grant.sealed, ...unverified]) planner.hide(path);
  applyDenials(planner, grant);
  maskSecrets(planner, survey, options);
  showRepository(planner, grant, options);
  patchIndexes(planner, grant, survey, options);

  // Dependencies lie in the home folder, which is hidden by now.
  if (!planner.shows(folder)) planner.mounts.set(folder, { path: folder, access: "read" });
  for (const path of readable) planner.show(path);
  for (const path of [grant.workspace, grant.cwd])
    if (!planner.shows(path) && path !== "/" && path !== "/tmp") planner.mounts.set(path, { path, access: "empty" });
  const links = grant.permissions.flatMap(({ via, target = "" }): Mount[] =>
    via ? [{ path: via, access: "link", target }] : [],
  );
  for (const mount of [...links, ...extra]) {
    const isNeeded = mount.access !== "link" || (!planner.shows(mount.path) && planner.shows(mount.target));
    if (isNeeded) planner.mounts.set(mount.path, mount);
  }
  for (const [path, text] of replaced)
    if (path !== SYSTEM_SETTINGS && !planner.isWritable(path))
      planner.mounts.set(path, { path, access: "read", source: options.substitute(text) });
  showUserSettings(planner, grant, survey, baseMounts.replaced?.get(SYSTEM_SETTINGS), options);
  const open = writable.filter(planner.isWritable);
  const { shows, isWritable } = planner;
  return {
    mounts: [...planner.mounts.values()],
    writable: open,
    missing: open.filter((path) => !statOf(path)),
    shows,
    isWritable,
  };
}
