import { SkillcellError } from "../contract/errors.js";
import type { OriginPattern } from "../contract/origin.js";
import { formatPermission, type Permission } from "../contract/permission.js";
import type { Refusal } from "../contract/result.js";
import { shellWord } from "../contract/shell-word.js";
import { isInside } from "../disk/paths.js";
import { forbids } from "./coverage.js";

/*
 * This folder decides what a call may do. `config.ts` reads the settings and their policy. A skill's
 * `PermissionRequest` is compared with the stored `Approvals`, and the call path builds a `Grant` from the result.
 * `file-access.ts`, `network-access.ts` and `skill-access.ts` check each effect against the grant, and return the value
 * that the effect needs.
 */

/** All that one call may do. Paths are real and absolute. */
export interface Grant {
  workspace: string;
  /** Where relative paths start, and where a program runs. It is the workspace, or a folder in it. */
  cwd: string;
  permissions: Permission[];
  denials: Permission[];
  originLists: OriginPattern[][];
  /** Folders that no permission reaches. */
  sealed: string[];
  /** The folder of the files that came with the call. It lies in a sealed folder, and is the one exception. */
  uploads?: string;
  /** Skills roots and settings, which no permission can change without a person. */
  readOnly: string[];
}

/** A grant with no permissions, as a base for the host's own work, which no approval covers. */
export function emptyGrant(workspace: string): Grant {
  return {
    workspace,
    cwd: workspace,
    permissions: [],
    denials: [],
    originLists: [],
    sealed: [],
    readOnly: [],
  };
}

export function isUpload({ uploads }: Pick<Grant, "uploads">, real: string): boolean {
  return uploads !== undefined && isInside(uploads, real);
}

export function denial(needed: Permission, attempt: string, reason: string, hint: string): SkillcellError {
  const details = { permission: formatPermission(needed), resource: needed.target };
  return new SkillcellError("permission_denied", `The skill may not ${attempt}: ${reason}.`, { hint, details });
}

/** A denial that `--allow` would lift. */
export class NotGranted extends SkillcellError {
  readonly refusal: Refusal;

  constructor(needed: Permission, attempt: string, reason: string, hint: string) {
    const { message, details } = denial(needed, attempt, reason, hint);
    super("permission_denied", message, { hint, details });
    this.refusal = { permission: formatPermission(needed), attempt };
  }
}

export function notGranted(
  needed: Permission,
  attempt: string,
  reason = "it has no permission for that",
): SkillcellError {
  const permission = formatPermission(needed);
  const hint = `Add \`${permission}\` to the skill's \`permissions\`, or run it with \`--allow ${shellWord(permission)}\`.`;
  return new NotGranted(needed, attempt, reason, hint);
}

export function checkNotDenied(grant: Grant, needed: Permission, attempt: string): void {
  const rule = grant.denials.find((each) => forbids(each, needed));
  if (!rule) return;
  const hint =
    "Take it out of `policy.deny` or `--deny`. `skillcell approve --revoke` drops a denial that an approval holds.";
  throw denial(needed, attempt, `\`${formatPermission(rule)}\` is denied`, hint);
}

/** For permissions that name one thing, or nothing: `dns`, `secret:NAME`. */
export function checkNamed(grant: Grant, needed: Permission, attempt: string): void {
  checkNotDenied(grant, needed, attempt);
  if (!grant.permissions.some(({ kind, target }) => kind === needed.kind && target === needed.target)) {
    throw notGranted(needed, attempt);
  }
}

export function targetsOf(grant: Grant, kind: Permission["kind"]): string[] {
  return grant.permissions.flatMap((each) => (each.kind === kind && each.target !== undefined ? [each.target] : []));
}
