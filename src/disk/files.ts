import { createHash, hash, randomUUID } from "node:crypto";
import {
  closeSync,
  constants,
  fstatSync,
  mkdirSync,
  readFileSync,
  readSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { messageOf, SkillcellError, systemCode } from "../contract/errors.js";
import { formatSize } from "../contract/units.js";
import { openSync } from "./any-name.js";

/*
 * This folder holds the file-system helpers that the layers above share: reads and atomic writes here, links in
 * `paths.ts`, change detection in `fingerprints.ts`, locks between processes in `mutex.ts`, and changes to many files
 * at once in `transaction/`.
 */

const utf8 = new TextDecoder("utf-8", { fatal: true });

const REASONS: Record<string, string> = {
  ENOENT: "it does not exist",
  ENOTDIR: "a part of its path is a file, not a folder",
  EISDIR: "it is a folder",
  EEXIST: "a file is in its place",
  EACCES: "the system denies this user access",
  EPERM: "the system denies this user access",
  ELOOP: "it is a loop of links",
  ENOSPC: "the disk is full",
  EROFS: "the disk is read-only",
  ENAMETOOLONG: "its name is too long",
  ERR_ENCODING_INVALID_ENCODED_DATA: "it is not UTF-8 text; save it as UTF-8",
};

/** Why a file operation failed, in words that can follow "cannot read x: ". */
export function reasonOf(error: unknown): string {
  return REASONS[systemCode(error) ?? ""] ?? messageOf(error);
}

export function sha256(data: string | Uint8Array): string {
  return hash("sha256", data);
}

/** UTF-8 with its byte-order mark dropped. Throws on any other encoding. */
export function decodeText(bytes: Uint8Array): string {
  return utf8.decode(bytes);
}

/** Opens a regular file. A pipe or a device is refused without waiting on it. */
export function openRegular(path: string, flags = 0): { fd: number; size: number } {
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | flags);
  const stats = fstatSync(fd);
  if (stats.isFile()) return { fd, size: stats.size };
  closeSync(fd);
  throw Object.assign(new Error("it is not a regular file"), { code: stats.isDirectory() ? "EISDIR" : "EINVAL" });
}

export function readBounded(path: string, maxBytes: number): Buffer {
  const { fd, size } = openRegular(path);
  try {
    if (size > maxBytes) throw new Error(`it is larger than ${formatSize(maxBytes)}`);
    return readFileSync(fd);
  } finally {
    closeSync(fd);
  }
}

export function homeError(path: string, error: unknown): SkillcellError {
  return new SkillcellError("unavailable", `Cannot write \`${path}\`: ${reasonOf(error)}.`, {
    hint: "Make the folder writable, or point `SKILLCELL_HOME` at one that is.",
  });
}

/** Writes a private file in the home folder. A reader sees the old content or the new, never a part. */
export function writeAtomically(path: string, data: string | Uint8Array): void {
  const temporary = `${path}.${randomUUID()}.tmp`;
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    try {
      writeFileSync(temporary, data, { mode: 0o600 });
      renameSync(temporary, path);
    } catch (error) {
      rmSync(temporary, { force: true });
      throw error;
    }
  } catch (error) {
    throw homeError(path, error);
  }
}

/** Writes one of the user's own files whole, or not at all. */
export function writeShared(path: string, content: string | Uint8Array): void {
  const temporary = `${path}.${randomUUID()}.tmp`;
  try {
    mkdirSync(dirname(path), { recursive: true });
    try {
      writeFileSync(temporary, content, { flag: "wx" });
      renameSync(temporary, path);
    } finally {
      rmSync(temporary, { force: true });
    }
  } catch (error) {
    throw new SkillcellError("unavailable", `Cannot write \`${path}\`: ${reasonOf(error)}.`);
  }
}

let block: Buffer | undefined;

export function hashFile(path: string): string {
  const { fd } = openRegular(path);
  try {
    block ??= Buffer.allocUnsafe(256 * 1024);
    const hash = createHash("sha256");
    for (let read = readSync(fd, block); read > 0; read = readSync(fd, block)) hash.update(block.subarray(0, read));
    return hash.digest("hex");
  } finally {
    closeSync(fd);
  }
}
