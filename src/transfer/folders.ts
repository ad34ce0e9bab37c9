import { createHash } from "node:crypto";
import { closeSync, mkdirSync, openSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { homeError } from "../disk/files.js";
import { thisProcess } from "../disk/process-identity.js";

export type Chunks = AsyncIterable<Uint8Array | string> | Iterable<Uint8Array | string>;

export const uploadsFolder = (home: string): string => join(home, "uploads");
export const outputsFolder = (home: string): string => join(home, "files");
/** Names the process that is using a folder. No sweep removes the folder while that process lives. */
export const ownerFile = (folder: string): string => join(folder, "owner");

export function claimFolder(folder: string): void {
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    writeFileSync(ownerFile(folder), thisProcess());
  } catch (error) {
    throw homeError(folder, error);
  }
}

/**
 * Writes a new private file, one chunk at a time. `check` sees each chunk first, and throws to stop. Each write blocks for a moment.
 * That slows a source which cannot be paused, such as NATS's object store, to the pace of the disk, and so keeps memory flat.
 */
export async function writeChunks(
  path: string,
  chunks: Chunks,
  check: (chunk: Uint8Array) => void,
): Promise<{ size: number; sha256: string }> {
  function inHome<Value>(work: () => Value): Value {
    try {
      return work();
    } catch (error) {
      throw homeError(path, error);
    }
  }
  const hash = createHash("sha256");
  const fd = inHome(() => openSync(path, "wx", 0o600));
  let size = 0;
  try {
    for await (const each of chunks) {
      const chunk = typeof each === "string" ? Buffer.from(each) : each;
      check(chunk);
      hash.update(chunk);
      size += chunk.length;
      inHome(() => writeFileSync(fd, chunk));
    }
  } finally {
    closeSync(fd);
  }
  return { size, sha256: hash.digest("hex") };
}
