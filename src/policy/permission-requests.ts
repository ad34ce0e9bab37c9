import { homedir } from "node:os";
import { relative } from "node:path";
import type { Permission } from "../contract/permission.js";
import { isInside, realPath } from "../disk/paths.js";
import { covers } from "./coverage.js";
import { looksSecret } from "./sensitive-paths.js";

/** What one skill asks for, with its permissions resolved. */
export interface PermissionRequest {
  name: string;
  path: string;
  /** The digest of all its code, or `null` in an approval that waives it. */
  identity: string | null;
  /** Its publisher, where this home fetched it itself. An approval then holds for their other versions too. */
  origin?: string;
  /** The SHA-256 of the contract beside an installed skill, where its actions ask. `null` in an approval waives it. */
  sidecar?: string | null;
  permissions: Permission[];
  /** As `name@range`. */
  dependencies: string[];
  /** How many scripts it ships for `exec`. This changes the words of the question, and not what is granted. */
  scripts?: number;
  /** Whether its programs' writes are not staged. */
  writesDirectly?: true;
}

/** Reading the workspace is free, unless it holds the user's home. `skill:` counts as what the called skill asks. */
export function needsApproval({ permissions, dependencies }: PermissionRequest, workspace: string): boolean {
  const isFree = ({ kind, target = "" }: Permission) =>
    kind === "skill" ||
    (kind === "fs-read" &&
      isInside(workspace, target) &&
      !looksSecret(relative(workspace, target)) &&
      !isInside(workspace, realPath(homedir())));
  return dependencies.length > 0 || !permissions.every(isFree);
}

export function isSameSkill(
  approved: PermissionRequest,
  ask: Pick<PermissionRequest, "path" | "identity" | "origin">,
): boolean {
  const { path, identity, origin } = approved;
  return path === ask.path && (identity === null || identity === ask.identity || (!!origin && origin === ask.origin));
}

/** The contract is bound apart from the skill's files, so that writing one leaves the approval of `exec` as it is. */
export function coversSidecar(approved: PermissionRequest, hash: PermissionRequest["sidecar"]): boolean {
  return hash === undefined || approved.sidecar === null || approved.sidecar === hash;
}

export function without(ask: PermissionRequest, held: Permission[]): PermissionRequest {
  return { ...ask, permissions: ask.permissions.filter((each) => !held.some((other) => covers(other, each))) };
}

export function isCovered(ask: PermissionRequest, approved: PermissionRequest[]): boolean {
  return approved.some(
    (each) =>
      isSameSkill(each, ask) &&
      coversSidecar(each, ask.sidecar) &&
      (each.writesDirectly || !ask.writesDirectly) &&
      without(ask, each.permissions).permissions.every(({ kind }) => kind === "skill") &&
      ask.dependencies.every((dependency) => each.dependencies.includes(dependency)),
  );
}
