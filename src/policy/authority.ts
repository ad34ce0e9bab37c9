import { relative } from "node:path";
import type { Limits } from "../contract/limits.js";
import { formatPermission, isFilePermission, type Permission } from "../contract/permission.js";
import { isInside } from "../disk/paths.js";
import type { Grant } from "./grant.js";
import type { PermissionRequest } from "./permission-requests.js";

/** What a call may do, and what it hands down to the calls that it makes. */
export interface Authority {
  readonly grant: Grant;
  readonly limits: Limits;
  /** A hash that is equal for calls with the same code, grant and limits. */
  readonly key: string;
  /** The names of the granted variables. */
  readonly variables: string[];
  /** The placeholder that the skill sees for each granted secret. */
  readonly secrets: Record<string, string>;
  /** The identities of the skills that the call can reach. */
  readonly reach: (string | null)[];
  /** What the outermost skill's approval covers. */
  readonly approved: PermissionRequest[];
  /** Whether `approved` covers this skill as it is now. A skill whose permissions need no approval can run when this is false. */
  readonly isApproved: boolean;
  readonly writesDirectly: boolean;
  /** The permissions that the user added for this run. They pass to called skills that declare the same kind. */
  readonly allow: Permission[];
}

/** The call's denials as text for another machine, where a path in this workspace means the same path in that one. */
export function portableDenials({ grant: { denials, workspace } }: Authority): string[] {
  return denials.map((denial) => {
    const { kind, target } = denial;
    const isWithin = isFilePermission(denial) && target !== undefined && isInside(workspace, target);
    return formatPermission(isWithin ? { kind, target: `./${relative(workspace, target)}` } : denial);
  });
}
