import { SkillcellError } from "../contract/errors.js";
import { readBounded, reasonOf, sha256 } from "../disk/files.js";

export function changedError(path: string, reason = "it changed after the skill was verified"): SkillcellError {
  return new SkillcellError("integrity", `Cannot use \`${path}\`: ${reason}.`, {
    hint: "Run the skill again.",
    retryable: true,
  });
}

/** Gives the very bytes that were verified, or throws. */
export function readVerified(path: string, hash: string | undefined, maxBytes: number): Buffer {
  let bytes: Buffer;
  try {
    bytes = readBounded(path, maxBytes);
  } catch (error) {
    throw changedError(path, reasonOf(error));
  }
  if (sha256(bytes) !== hash) throw changedError(path);
  return bytes;
}
