import { type ErrorCode, SkillcellError, systemCode } from "../contract/errors.js";
import { reasonOf } from "./files.js";

const CODES: Record<string, ErrorCode> = {
  ENOENT: "not_found",
  ENOTDIR: "not_found",
  EACCES: "permission_denied",
  EPERM: "permission_denied",
  EIO: "unavailable",
  EMFILE: "unavailable",
  ENOSPC: "unavailable",
};

/** Runs a file operation, and converts a system error to a `SkillcellError` with a readable message. */
export function explained<Value>(verb: string, path: string, work: () => Value): Value {
  try {
    return work();
  } catch (error) {
    const cause = systemCode(error);
    if (cause === undefined) throw error;
    const code = verb === "write" && cause === "ENOTDIR" ? undefined : CODES[cause];
    const hint = code === "not_found" ? "A relative path starts at the current folder." : "";
    throw new SkillcellError(code ?? "invalid_input", `Cannot ${verb} \`${path}\`: ${reasonOf(error)}.`, {
      hint,
      details: { path, cause },
    });
  }
}

/** Returns `undefined` if the system refuses the work, as when a file has just gone or belongs to another user. */
export function unlessSystemError<Value>(work: () => Value): Value | undefined {
  try {
    return work();
  } catch (error) {
    if (systemCode(error) === undefined) throw error;
    return undefined;
  }
}
