import { homedir } from "node:os";
import type { Permission } from "../contract/permission.js";
import { builtFile } from "../disk/installation.js";
import { isInside, realPath } from "../disk/paths.js";
import { covers } from "./coverage.js";
import { holdsSecrets, secretBehind } from "./secret-links.js";

/** What one skill requests, with its permissions resolved. */
export interface PermissionRequest {
  name: string;
  path: string;
  /** The digest of all its code, or `null` in an approval that waives it. */
  identity: string | null;
  /** The publisher, if this home folder fetched the skill itself. An approval then holds for their other versions too. */
  origin?: string;
  /** The SHA-256 of the contract that `adopt` wrote, if the request is for its actions. `null` in an approval waives it. */
  sidecar?: string | null;
  permissions: Permission[];
  /** As `name@range`. */
  dependencies: string[];
  /** How many scripts the skill ships for `exec`. This affects only the wording of the approval prompt. */
  scripts?: number;
  /** Whether its programs' writes are not staged. */
  writesDirectly?: true;
}

/**
 * Reading the workspace needs no approval, unless it holds the user's home. Nor does `skill:`, since the called skill
 * has its own request.
 */
export function needsApproval({ permissions, dependencies }: PermissionRequest, workspace: string): boolean {
  const isFree = ({ kind, target = "", via }: Permission) =>
    kind === "skill" ||
    (kind === "fs-read" &&
      isInside(workspace, target) &&
      !holdsSecrets(workspace, target) &&
      !(via && secretBehind(workspace, via)) &&
      !isInside(workspace, realPath(homedir())));
  return dependencies.length > 0 || !permissions.every(isFree);
}

/** A bundled skill is a part of Skillcell, so its approval holds through an upgrade, as an installed skill's does through an update. */
export function isSameSkill(
  approved: PermissionRequest,
  request: Pick<PermissionRequest, "path" | "identity" | "origin">,
): boolean {
  const { path, identity, origin } = approved;
  if (path !== request.path) return false;
  if (identity === null || identity === request.identity) return true;
  return origin ? origin === request.origin : isInside(builtFile("skills"), path);
}

/** An adopted contract is approved apart from the skill's files, so that writing one does not void the approval of `exec`. */
export function coversSidecar(approved: PermissionRequest, hash: PermissionRequest["sidecar"]): boolean {
  return hash === undefined || approved.sidecar === null || approved.sidecar === hash;
}

export function without(request: PermissionRequest, held: Permission[]): PermissionRequest {
  return { ...request, permissions: request.permissions.filter((each) => !held.some((other) => covers(other, each))) };
}

export function isCovered(request: PermissionRequest, approved: PermissionRequest[]): boolean {
  return approved.some(
    (each) =>
      isSameSkill(each, request) &&
      coversSidecar(each, request.sidecar) &&
      (each.writesDirectly || !request.writesDirectly) &&
      without(request, each.permissions).permissions.every(({ kind }) => kind === "skill") &&
      request.dependencies.every((dependency) => each.dependencies.includes(dependency)),
  );
}
