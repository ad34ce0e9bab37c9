import { isFilePermission } from "../../contract/permission.js";
import { isInside } from "../../disk/paths.js";
import { isMasked, maskedError } from "../../policy/file-access.js";
import type { Grant } from "../../policy/grant.js";
import type { Program } from "../runner.js";

function isOpen(grant: Grant, path: string): boolean {
  const isGranted = grant.permissions.some((each) => isFilePermission(each) && isInside(each.target ?? "", path));
  return isGranted && !isMasked(grant, path);
}

/** One bundle serves every grant, so it is each call that is refused where a file in it looks like the user's secret. */
export function maskSecretImports(paths: string[], program: Program): Program {
  if (paths.length === 0) return program;
  const masked: Program = async (execution) => {
    const path = paths.find((each) => !isOpen(execution.grant, each));
    if (path === undefined) return program(execution);
    throw maskedError(execution.grant, "fs-read", path, `import \`${path}\``);
  };
  return Object.assign(masked, program);
}
