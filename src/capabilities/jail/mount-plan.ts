import { lstatSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { SkillcellError } from "../../contract/errors.js";
import { isFilePermission, type Permission } from "../../contract/permission.js";
import { isInside, statOf } from "../../disk/paths.js";
import { Stamps } from "../../disk/stamps.js";
import { forbids } from "../../policy/coverage.js";
import { shownPath } from "../../policy/file-access.js";
import type { Grant } from "../../policy/grant.js";
import { protectedName } from "../../policy/sensitive-paths.js";
import type { Mount } from "../../sandbox/jail/backend.js";
import { PROGRAM_FOLDERS } from "../../sandbox/jail/system-paths.js";
import { maskSecrets } from "./secret-masks.js";

/** What a jail shows beside its grant. */
export interface Furniture {
  /** The skill's folder. */
  folder: string;
  /** Programs' installs and dependencies. */
  readable: string[];
  /** Folders in the skill's that its digest leaves out, and an interpreter would read. */
  unverified: string[];
}

export interface MountPlan {
  mounts: Mount[];
  /** Paths that the skill may write, and that do not exist yet. */
  missing: string[];
  /** The folders whose content the plan depends on. */
  stamps: Stamps;
}

class Planner {
  readonly mounts = new Map<string, Mount>();
  readonly #grant: Grant;

  constructor(grant: Grant) {
    this.#grant = grant;
  }

  /** The mount that decides what a path shows. */
  over(path: string): Mount | undefined {
    return this.mounts.get(path) ?? (dirname(path) === path ? undefined : this.over(dirname(path)));
  }

  shows(path: string): boolean {
    const access = this.over(path)?.access;
    return access
      ? access !== "hidden" && access !== "empty"
      : PROGRAM_FOLDERS.some((folder) => isInside(folder, path));
  }

  isWritable(path: string): boolean {
    return ["write", "discard"].includes(this.over(path)?.access ?? "");
  }

  isDenied(kind: "fs-read" | "fs-write", target: string): boolean {
    return (
      this.#grant.sealed.some((folder) => isInside(folder, target)) ||
      this.#grant.denials.some((denial) => forbids(denial, { kind, target }))
    );
  }

  /** A mount point cannot be renamed. So each folder on the way becomes one, or a program could move the cover aside. */
  cover(mount: Mount): void {
    const above = this.over(dirname(mount.path));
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
}

function openGrants(planner: Planner, grant: Grant, isDryRun: boolean): string[] {
  const granted = grant.permissions
    .filter(isFilePermission)
    .filter(({ target = "" }) => !planner.isDenied("fs-read", target));
  const missing: string[] = [];
  const order = ({ kind, target = "" }: Permission) => 2 * target.length + Number(kind === "fs-read");
  for (const { kind, target: path = "" } of granted.toSorted((a, b) => order(a) - order(b))) {
    if (path === "/")
      throw new SkillcellError("sandbox_unavailable", "A jail cannot be given the whole disk.", {
        hint: "Name the folders that the skill needs.",
      });
    const isProtected = protectedName(shownPath(grant, path)) || grant.readOnly.some((each) => isInside(each, path));
    const writes = kind === "fs-write" && !isProtected;
    if (writes ? planner.isWritable(path) : planner.shows(path)) continue;
    const exists = statOf(path) !== undefined;
    if (writes && !exists) missing.push(path);
    if (writes || exists) planner.mounts.set(path, { path, access: !writes ? "read" : isDryRun ? "discard" : "write" });
  }
  return missing;
}

function shieldSettings(planner: Planner, grant: Grant, stamps: Stamps): void {
  const tops = [grant.workspace, ...planner.mounts.keys()].filter(
    (path) => planner.isWritable(path) && stamps.add(path)?.isDirectory(),
  );
  const named = tops.flatMap((top) =>
    readdirSync(top)
      .filter(protectedName)
      .map((name) => join(top, name)),
  );
  for (const path of [...named, ...grant.readOnly].sort()) planner.shield(path);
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

/** Turns a grant into mounts. Nothing else of this machine exists in the jail, but for the system's programs. */
export function planMounts(grant: Grant, { folder, readable, unverified }: Furniture, isDryRun: boolean): MountPlan {
  const planner = new Planner(grant);
  const stamps = new Stamps();
  const missing = openGrants(planner, grant, isDryRun);
  const granted = [...planner.mounts.keys()];
  if (!planner.shows(folder)) planner.mounts.set(folder, { path: folder, access: "read" });
  else if (!planner.mounts.has(folder)) planner.shield(folder);
  shieldSettings(planner, grant, stamps);
  for (const path of [...grant.sealed, ...unverified]) planner.hide(path);
  applyDenials(planner, grant);

  // A skill's own files are its to read, unless the user's workspace lies among them.
  const searched = grant.masksSecrets ? [...granted, ...(isInside(folder, grant.workspace) ? [folder] : [])] : [];
  for (const root of searched.filter((each) => !searched.some((other) => other !== each && isInside(other, each)))) {
    const base = isInside(grant.workspace, root) ? grant.workspace : dirname(root);
    const masks = maskSecrets(
      root,
      base,
      (path) => !planner.shows(path) || (path === folder && !isInside(folder, grant.workspace)),
      stamps,
    );
    const isNamed = (path: string) => grant.permissions.some(({ target }) => target === path);
    for (const mask of masks) if (!isNamed(mask.path) && planner.shows(mask.path)) planner.cover(mask);
  }

  for (const path of [folder, ...readable])
    if (!planner.shows(path)) planner.mounts.set(path, { path, access: "read" });
  for (const path of [grant.workspace, grant.cwd])
    if (!planner.shows(path) && path !== "/" && path !== "/tmp") planner.mounts.set(path, { path, access: "empty" });
  for (const { via, target = "" } of grant.permissions) {
    if (via && !planner.shows(via) && planner.shows(target))
      planner.mounts.set(via, { path: via, access: "link", target });
  }
  return { mounts: [...planner.mounts.values()], missing, stamps };
}
