import { isDeepStrictEqual } from "node:util";
import { type Action, type Contract, entryPoints } from "../../contract/contract.js";
import { distinctPermissions, formatPermission, isFilePermission, type Permission } from "../../contract/permission.js";
import { absolutePath } from "../../disk/paths.js";
import { covers } from "../../policy/coverage.js";
import { schemaBreaks } from "./schema-changes.js";

/** How one version's contract differs from another's. */
export interface Changes {
  addedPermissions: string[];
  removedPermissions: string[];
  /** Such as `input` or `merge: output`. */
  changedSchemas: string[];
  breaks: string[];
}

export function permissionsOf(contract: Contract): Permission[] {
  return distinctPermissions(entryPoints(contract).flatMap(({ permissions }) => permissions));
}

/**
 * The permissions in `asked` that `held` does not cover. Relative paths resolve against an impossible folder, so that
 * no absolute path covers one by chance.
 */
function beyond(held: Permission[], asked: Permission[]): string[] {
  const placed = (each: Permission) =>
    isFilePermission(each) ? { ...each, target: absolutePath("/\0/\0/\0/\0", each.target ?? ".") } : each;
  return asked.filter((each) => !held.some((other) => covers(placed(other), placed(each)))).map(formatPermission);
}

export function changesBetween(before: Contract, after: Contract): Changes {
  const [had, has] = [permissionsOf(before), permissionsOf(after)];
  const changes: Changes = {
    addedPermissions: beyond(had, has),
    removedPermissions: beyond(has, had),
    changedSchemas: [],
    breaks: [],
  };
  for (const old of entryPoints(before)) {
    const next: Action | undefined = entryPoints(after).find(({ name }) => name === old.name);
    const prefix = old.name === undefined ? "" : `${old.name}: `;
    if (!next)
      changes.breaks.push(
        old.name === undefined ? "the main entry point is removed" : `the action \`${old.name}\` is removed`,
      );
    for (const side of next ? (["input", "output"] as const) : []) {
      if (!isDeepStrictEqual(old[side], next?.[side])) changes.changedSchemas.push(prefix + side);
      changes.breaks.push(...schemaBreaks(side, old[side], next?.[side]).map((line) => prefix + line));
    }
  }
  return changes;
}
