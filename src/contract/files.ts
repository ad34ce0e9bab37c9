import { SkillcellError } from "./errors.js";
import { formatSize } from "./units.js";

/**
 * A file to send with a call. The skill gets the path of a private copy.
 *
 * @example
 * const csv = { name: "sales.csv", content: createReadStream("/data/2026.csv") };
 * await runtime.run("report", { title: "Sales" }, { files: { csv } });
 */
export interface InputFile {
  /** The name of the copy. Folders and control characters are dropped from it. */
  name: string;
  content: string | Uint8Array | AsyncIterable<Uint8Array | string>;
}

/** A file that a call wrote, as it was when the call ended. */
export interface OutputFile {
  /** From the workspace, or absolute if it lies outside. */
  path: string;
  size: number;
  mediaType: string;
  /** In hexadecimal. */
  sha256: string;
}

/** An output file with what decides whether a caller may have it. */
export interface WrittenFile extends OutputFile {
  /** The skill that wrote it, which may be a nested one. */
  skill: string;
}

/** The most files that one call may send, and the most that it gets back. */
export const MAX_FILES = 1000;

export function filesTooLarge(allowed: number): SkillcellError {
  return new SkillcellError("invalid_input", `The call's files are larger than ${formatSize(allowed)}.`, {
    hint: "The operator can raise `files.maxSize`.",
    details: { limit: "files", allowed },
  });
}
