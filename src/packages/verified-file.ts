import { SkillcellError } from "../contract/errors.js";
import { formatSize } from "../contract/units.js";
import { readBounded, reasonOf, sha256 } from "../disk/files.js";
import { statOf } from "../disk/paths.js";

export function changedError(path: string, reason = "it changed after the skill was verified"): SkillcellError {
  return new SkillcellError("integrity", `Cannot use \`${path}\`: ${reason}.`, {
    hint: "Run the skill again.",
    retryable: true,
  });
}

/**
 * Reads a file, and throws unless it still has the hash that was verified. Only the error for a changed file is
 * retryable.
 */
export function readVerified(path: string, hash: string | undefined, maxBytes: number): Buffer {
  let bytes: Buffer;
  try {
    bytes = readBounded(path, maxBytes);
  } catch (error) {
    if ((statOf(path)?.size ?? 0) <= maxBytes) throw changedError(path, reasonOf(error));
    throw new SkillcellError("incompatible", `\`${path}\` is larger than ${formatSize(maxBytes)}.`, {
      hint: "Make it smaller, or split it.",
    });
  }
  if (sha256(bytes) !== hash) throw changedError(path);
  return bytes;
}
