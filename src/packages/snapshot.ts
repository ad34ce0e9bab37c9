import { createHash } from "node:crypto";
import { closeSync, readdirSync, readlinkSync, readSync, type Stats } from "node:fs";
import { join } from "node:path";
import { SkillcellError } from "../contract/errors.js";
import { formatSize, MB } from "../contract/units.js";
import type { ContentCache } from "../disk/content-cache.js";
import { openRegular, reasonOf, sha256 } from "../disk/files.js";
import { isInside, realPath, statOf } from "../disk/paths.js";
import { isSettled, type Stamps } from "../disk/stamps.js";

export const SIGNATURE_FILE = "signature.sig";
const LEFT_OUT = new Set([".git", "__pycache__", ".DS_Store"]);
const MAX_FILES = 100_000;
const MAX_BYTES = 2048 * MB;
/** Above this much work, hashes are remembered by each file's inode, size and times. */
const WORTH_REMEMBERING = { files: 100, bytes: 2 * MB };

/** A skill's files as they were when it was verified. */
export interface Snapshot {
  digest: string;
  /** The SHA-256 of each file, by its relative path with `/`. */
  files: Map<string, string>;
  /** Each `__pycache__`. The digest leaves them out, so they must never be run. */
  caches: string[];
}

/** SHA-256 over the NFC paths and content hashes, byte-sorted, each path after its length in four bytes. */
export function digestOf(files: Iterable<[path: string, hash: string]>): string {
  const rows = Array.from(files, ([path, hash]) => ({ path: Buffer.from(path.normalize("NFC")), hash }));
  const digest = createHash("sha256");
  for (const { path, hash } of rows.sort((a, b) => Buffer.compare(a.path, b.path))) {
    const length = Buffer.alloc(4);
    length.writeUInt32BE(path.length);
    digest.update(length).update(path).update(hash, "hex");
  }
  return `sha256:${digest.digest("hex")}`;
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

/** A folder counts as its list of names, so that an added file shows. */
export function hashBorrowed(path: string): string {
  return statOf(path)?.isDirectory() ? sha256(readdirSync(path).sort().join("/")) : hashFile(path);
}

/** A link to a file within the folder, or one named in `follow`, counts as that file. Any other counts as its own text. */
function walk(
  folder: string,
  follow: string[],
  stamps: Stamps,
  { files, caches }: Omit<Snapshot, "digest">,
): [string, Stats][] {
  const found: [string, Stats][] = [];
  const pending = [""];
  for (const prefix of pending) {
    stamps.add(join(folder, prefix));
    for (const item of readdirSync(join(folder, prefix), { withFileTypes: true })) {
      const name = prefix + item.name;
      if (item.name === "__pycache__") caches.push(name);
      if (LEFT_OUT.has(item.name) || name === SIGNATURE_FILE) continue;
      if (found.length + pending.length > MAX_FILES) throw new Error(`it has more than ${MAX_FILES} files`);
      const path = join(folder, name);
      if (item.isDirectory()) {
        pending.push(`${name}/`);
        continue;
      }
      const stats = stamps.add(path);
      const isOwn = !item.isSymbolicLink() || follow.includes(name) || isInside(folder, realPath(path));
      if (isOwn && stats?.isFile()) found.push([name, stats]);
      else if (item.isSymbolicLink()) files.set(name, sha256(`\0link\0${readlinkSync(path)}`));
    }
  }
  return found;
}

export function takeSnapshot(folder: string, follow: string[], stamps: Stamps, cache: ContentCache): Snapshot {
  const files = new Map<string, string>();
  const caches: string[] = [];
  try {
    const found = walk(folder, follow, stamps, { files, caches });
    const bytes = found.reduce((sum, [, { size }]) => sum + size, 0);
    if (bytes > MAX_BYTES) throw new Error(`it holds more than ${formatSize(MAX_BYTES)}`);
    const isLarge = found.length > WORTH_REMEMBERING.files || bytes > WORTH_REMEMBERING.bytes;
    const known = (isLarge && cache.get<Record<string, string>>(["hashes", folder])) || {};
    const current: Record<string, string> = {};
    for (const [name, stats] of found) {
      const stamp = [stats.dev, stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs, name].join();
      const hash = known[stamp] ?? hashFile(join(folder, name));
      files.set(name, hash);
      if (isSettled(stats, 2000)) current[stamp] = hash;
    }
    if (isLarge && Object.keys(current).some((stamp) => !known[stamp])) cache.set(["hashes", folder], current);
  } catch (error) {
    const place = (error as NodeJS.ErrnoException).path ?? folder;
    throw new SkillcellError("integrity", `Cannot verify the skill at \`${place}\`: ${reasonOf(error)}.`, {
      hint: "Every file in a skill's folder is a part of the skill. Keep it in a folder of its own.",
    });
  }
  return { digest: digestOf(files), files, caches };
}
