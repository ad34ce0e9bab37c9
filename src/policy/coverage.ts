import { isWildcard, type OriginPattern, originCovers, parseOrigin } from "../contract/origin.js";
import { distinctPermissions, isFilePermission, type Permission } from "../contract/permission.js";
import { looseName } from "../contract/reference.js";
import { absolutePath, isInside, realPath } from "../disk/paths.js";

/** Makes each file permission's path real and absolute, and expands a bare `env` to the names that the user passes. */
export function resolvePermissions(
  permissions: Permission[],
  workspace: string,
  passedNames: string[] = [],
): Permission[] {
  const resolved = permissions.flatMap((permission): Permission[] => {
    const { kind, target } = permission;
    if (isFilePermission(permission)) {
      const named = absolutePath(workspace, target ?? ".");
      const real = realPath(named);
      return [{ kind, target: real, via: real === named ? permission.via : named }];
    }
    return kind === "env" && target === undefined
      ? [permission, ...passedNames.map((name) => ({ kind, target: name }))]
      : [permission];
  });
  return distinctPermissions(resolved);
}

/** A denial without an argument stays whole: `fs-read` then means every file, not only the workspace's. */
export function resolveDenials(denials: Permission[], workspace: string): Permission[] {
  return denials.flatMap((denial) =>
    denial.target === undefined ? [denial] : resolvePermissions([denial], workspace),
  );
}

export function originIn({ target }: Permission): OriginPattern | undefined {
  return target === undefined ? undefined : parseOrigin(target);
}

/** Whether `outer` allows all that `inner` does. A named host may be private, so no wildcard covers it. */
export function covers(outer: Permission, inner: Permission): boolean {
  if (outer.kind !== inner.kind && !(outer.kind === "fs-write" && inner.kind === "fs-read")) return false;
  if (outer.target === inner.target) return true;
  if (inner.target === undefined) return false;
  if (isFilePermission(inner)) return outer.target !== undefined && isInside(outer.target, inner.target);
  if (inner.kind !== "network") return inner.kind === "exec" && outer.target === undefined;
  const [wide, narrow] = [originIn(outer), originIn(inner)];
  if (!narrow) return false;
  if (!wide) return isWildcard(narrow) && narrow.scheme !== "tcp";
  return isWildcard(wide) === isWildcard(narrow) && originCovers(wide, narrow);
}

/** Whether a denial forbids the whole of a permission. A denial with no port applies to every port. */
export function forbids(denial: Permission, permission: Permission): boolean {
  if (denial.kind !== permission.kind) return false;
  if (denial.target === undefined) return true;
  if (permission.target === undefined) return false;
  if (isFilePermission(denial)) return isInside(denial.target.toLowerCase(), permission.target.toLowerCase());
  if (denial.kind === "skill") {
    const [denied, asked] = [looseName(denial.target), looseName(permission.target)];
    return asked === denied || asked.startsWith(`${denied}:`) || asked.startsWith(`${denied}@`);
  }
  const [wide, narrow] = denial.kind === "network" ? [originIn(denial), originIn(permission)] : [];
  return wide && narrow
    ? originCovers({ ...wide, port: wide.port || "*" }, narrow)
    : denial.target === permission.target;
}

/** Removes denied permissions. Writing includes reading, so a denied write becomes a read. */
export function withoutDenied(permissions: Permission[], denials: Permission[]): Permission[] {
  const isOpen = (permission: Permission) => !denials.some((denial) => forbids(denial, permission));
  const lowered = permissions.map(
    (each): Permission => (each.kind === "fs-write" && !isOpen(each) ? { ...each, kind: "fs-read" } : each),
  );
  return distinctPermissions(lowered.filter(isOpen));
}
