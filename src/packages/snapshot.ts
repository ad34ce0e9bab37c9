import { createHash } from "node:crypto";
import { type Dirent, readdirSync, readlinkSync, type Stats } from "node:fs";
import { join } from "node:path";
import { SkillcellError } from "../contract/errors.js";
import { formatSize, MB } from "../contract/units.js";
import type { ContentCache } from "../disk/content-cache.js";
import { hashFile, reasonOf, sha256 } from "../disk/files.js";
import { type Fingerprints, isSettled } from "../disk/fingerprints.js";
import { isInside, realPath, statOf } from "../disk/paths.js";

export const SIGNATURE_FILE = "signature.sig";
const LEFT_OUT = new Set([".git", "__pycache__", ".DS_Store"]);
const MADE_BY_TOOLS =
  /^(?:node_modules|\.venv|.+\.egg-info|\.(?:pytest|ruff|mypy)_cache|(?:uv|bun|deno|yarn)\.lock|bun\.lockb|package-lock\.json|pnpm-lock\.yaml)$/;
/** Above this many entries that may or may not have been shipped, trying every combination would be too slow. */
const MAX_UNDECIDED = 6;
const MAX_FILES = 100_000;
const MAX_BYTES = 2048 * MB;
/** For a skill larger than this, file hashes are cached by inode, size and times. */
const WORTH_REMEMBERING = { files: 100, bytes: 2 * MB };

/** A skill's files as they were when it was verified. */
export interface Snapshot {
  digest: string;
  /** The SHA-256 of each file, by its relative path with `/`. */
  files: Map<string, string>;
  /** Each `__pycache__`, and each path of `local`. The digest leaves them out, so `run` must never use them. */
  caches: string[];
  /** What a package manager made inside an installed skill, such as `.venv`, `node_modules` or `uv.lock`. */
  local?: string[];
  /** The entries of `files` that are links to something other than a file of the skill. */
  links?: string[];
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

/**
 * Hashes a path outside the skill that a bundle depends on. A folder is hashed by its names, so an added file shows.
 */
export function hashBorrowed(path: string): string {
  return statOf(path)?.isDirectory() ? sha256(readdirSync(path).sort().join("/")) : hashFile(path);
}

/** Whether a package manager or a test run may have made this entry. A skill may also ship one. */
function mayBeLocal(item: Dirent, path: string): boolean {
  if (MADE_BY_TOOLS.test(item.name)) return true;
  return item.isDirectory() && statOf(join(path, "pyvenv.cfg")) !== undefined;
}

interface FolderListing {
  found: [string, Stats][];
  links: [name: string, hash: string][];
  caches: string[];
  /** The entries that the walk skipped because `setsAside` chose them. */
  aside: string[];
}

/**
 * Lists a skill's files. A link to a file within the folder, or one named in `follow`, is hashed as that file. Any
 * other link is hashed by its target path.
 */
function walk(
  folder: string,
  follow: string[],
  fingerprints: Fingerprints,
  setsAside: (name: string, item: Dirent) => boolean,
): FolderListing {
  const { found, links, caches, aside }: FolderListing = { found: [], links: [], caches: [], aside: [] };
  const pending = [""];
  for (const prefix of pending) {
    fingerprints.add(join(folder, prefix));
    for (const item of readdirSync(join(folder, prefix), { withFileTypes: true })) {
      const name = prefix + item.name;
      if (item.name === "__pycache__") caches.push(name);
      if (LEFT_OUT.has(item.name) || name === SIGNATURE_FILE) continue;
      if (found.length + pending.length > MAX_FILES) throw new Error(`it has more than ${MAX_FILES} files`);
      const path = join(folder, name);
      if (setsAside(name, item)) aside.push(name);
      else if (item.isDirectory()) pending.push(`${name}/`);
      else {
        const stats = fingerprints.add(path);
        const isOwn = !item.isSymbolicLink() || follow.includes(name) || isInside(folder, realPath(path));
        if (isOwn && stats?.isFile()) found.push([name, stats]);
        else if (item.isSymbolicLink()) links.push([name, sha256(`\0link\0${readlinkSync(path)}`)]);
      }
    }
  }
  return { found, links, caches, aside };
}

function hashListing(folder: string, { found, links, caches, aside }: FolderListing, cache: ContentCache): Snapshot {
  const files = new Map(links);
  const bytes = found.reduce((sum, [, { size }]) => sum + size, 0);
  if (bytes > MAX_BYTES) throw new Error(`it holds more than ${formatSize(MAX_BYTES)}`);
  const isLarge = found.length > WORTH_REMEMBERING.files || bytes > WORTH_REMEMBERING.bytes;
  const key = ["hashes", folder, ...aside];
  const known = (isLarge && cache.get<Record<string, string>>(key)) || {};
  const current: Record<string, string> = {};
  for (const [name, stats] of found) {
    const fingerprint = [stats.dev, stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs, name].join();
    const hash = known[fingerprint] ?? hashFile(join(folder, name));
    files.set(name, hash);
    if (isSettled(stats, 2000)) current[fingerprint] = hash;
  }
  if (isLarge && Object.keys(current).some((fingerprint) => !known[fingerprint])) cache.set(key, current);
  const linked = links.map(([name]) => name);
  return { digest: digestOf(files), files, caches: [...caches, ...aside], local: aside, links: linked };
}

/**
 * The subsets of `entries` that the skill may have shipped. Those without folders come first, as they are quick to
 * hash.
 */
function choicesOfShipped(entries: string[], isFolder: (name: string) => boolean): string[][] {
  const files = entries.filter((name) => !isFolder(name));
  if (entries.length > MAX_UNDECIDED) return [files, entries];
  const subsets: string[][] = [[]];
  for (const name of entries) subsets.push(...subsets.map((some) => [...some, name]));
  const cost = (some: string[]) => some.filter(isFolder).length * 100 - some.length;
  return subsets.slice(1).sort((a, b) => cost(a) - cost(b));
}

/**
 * Hashes a skill's folder.
 *
 * `installed` lists the digests that the folder may have been installed with. Tools add entries such as `.venv` or
 * `uv.lock` later, but a skill may also ship them. So subsets of those entries are left out until a digest matches.
 */
export function takeSnapshot(
  folder: string,
  follow: string[],
  fingerprints: Fingerprints,
  cache: ContentCache,
  installed: (string | undefined)[] = [],
): Snapshot {
  const without = (setsAside: (name: string, item: Dirent) => boolean) =>
    hashListing(folder, walk(folder, follow, fingerprints, setsAside), cache);
  try {
    if (!installed.some(Boolean)) return without(() => false);
    const bare = without((name, item) => mayBeLocal(item, join(folder, name)));
    const { local = [] } = bare;
    if (local.length === 0 || installed.includes(bare.digest)) return bare;
    const isFolder = (name: string) => statOf(join(folder, name))?.isDirectory() === true;
    // A virtual environment holds this machine's paths, so it is least likely to have been shipped, and is tried last.
    const isVirtual = (name: string) => statOf(join(folder, name, "pyvenv.cfg")) !== undefined;
    const others = local.filter((name) => !isVirtual(name));
    for (const shipped of [...choicesOfShipped(others, isFolder), ...(others.length < local.length ? [local] : [])]) {
      const snapshot = without((name) => local.includes(name) && !shipped.includes(name));
      if (installed.includes(snapshot.digest)) return snapshot;
    }
    // No digest matches, so the skill was edited. Its lock files are counted, because they usually were shipped.
    return without((name) => local.includes(name) && isFolder(name));
  } catch (error) {
    const path = (error as NodeJS.ErrnoException).path ?? folder;
    throw new SkillcellError("integrity", `Cannot verify the skill at \`${path}\`: ${reasonOf(error)}.`, {
      hint: "Every file in a skill's folder is a part of the skill. Keep it in a folder of its own.",
    });
  }
}
