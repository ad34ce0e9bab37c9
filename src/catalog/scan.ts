import { readdirSync } from "node:fs";
import { join } from "node:path";
import type { Skill } from "../contract/contract.js";
import { SkillcellError, systemCode } from "../contract/errors.js";
import type { Installation } from "../contract/installation.js";
import type { Problem } from "../contract/problem.js";
import { SCOPES, type Scope } from "../contract/scope.js";
import type { ContentCache } from "../disk/content-cache.js";
import { reasonOf, sha256 } from "../disk/files.js";
import { Fingerprints } from "../disk/fingerprints.js";
import { realPath, statOf } from "../disk/paths.js";
import type { Probed } from "../manifest/npm-package.js";
import type { ContractReading } from "../manifest/read-contract.js";
import { type LinkRules, SkillFileReader } from "../manifest/skill-file-reader.js";
import type { SkillFiles } from "../manifest/skill-files.js";
import { takeSnapshot } from "../packages/snapshot.js";
import type { Root } from "./roots.js";

/** A skill's folder, whether or not its contract loads. */
export interface CatalogEntry extends ContractReading {
  path: string;
  /** The path by which the skill was named, which may be its manifest's. */
  file?: string;
  scope: Scope;
  sources: Record<string, string>;
  installation?: Installation;
  sidecar?: Skill["sidecar"];
  digest?: string;
}

export interface Scan {
  entries: CatalogEntry[];
  problems: Problem[];
  fingerprints: Fingerprints;
}

export function hidingWarning(path: string, hidden: CatalogEntry): Problem {
  const message = `This \`${hidden.name}\` hides the ${hidden.scope} skill at \`${hidden.path}\`.`;
  return { path, message, hint: "Rename one of them, or run the other by its path." };
}

/** Collections group their skills in folders, so a root is searched to this depth. */
export const MAX_DEPTH = 3;

export function probeKey(digest: string): unknown[] {
  return ["probe", digest];
}

function storedProbe(folder: string, cache: ContentCache): Probed | undefined {
  try {
    return cache.get(probeKey(takeSnapshot(folder, [], new Fingerprints(), cache).digest));
  } catch (error) {
    // A folder that cannot be verified is still listed. Calling the skill reports the error.
    if (error instanceof SkillcellError) return undefined;
    throw error;
  }
}

/** A lone `SKILL.md` needs none of the large libraries that check a manifest. */
async function parse(files: SkillFiles): Promise<ContractReading> {
  if (!files.manifest && !files.package) return (await import("../manifest/assemble.js")).assembleContract(files);
  return (await import("../manifest/read-contract.js")).readContract(files);
}

/**
 * Reads the contracts of some skills. They are cached by content, in one entry per `cacheKey`, so a warm scan loads no
 * parser.
 */
export async function readEntries(
  cache: ContentCache,
  cacheKey: string,
  scope: Scope,
  found: SkillFiles[],
): Promise<CatalogEntry[]> {
  if (found.length === 0) return [];
  const known = cache.get<Record<string, ContractReading>>(["contracts", cacheKey]) ?? {};
  const current: Record<string, ContractReading> = {};
  const entries: CatalogEntry[] = [];
  let isChanged = false;
  for (const files of found) {
    if (files.package) files.package.probed = storedProbe(files.folder, cache);
    const key = sha256(JSON.stringify([files.folder, files.hashes, files.companions, files.errors, files.package]));
    isChanged ||= known[key] === undefined;
    current[key] = known[key] ?? (await parse(files));
    entries.push({ ...current[key], path: files.folder, scope, sources: files.hashes });
  }
  if (isChanged) cache.set(["contracts", cacheKey], current);
  return entries;
}

export async function scanRoots(roots: Root[], links: LinkRules, cache: ContentCache): Promise<Scan> {
  const scan: Scan = { entries: [], problems: [], fingerprints: new Fingerprints() };
  const seen = new Set<string>();

  function search(reader: SkillFileReader, path: string, depth: number): SkillFiles[] {
    if (!scan.fingerprints.add(path)?.isDirectory()) return [];
    const folder = realPath(path);
    if (seen.has(folder)) return [];
    seen.add(folder);
    try {
      const items = readdirSync(folder, { withFileTypes: true });
      const files = reader.readFolder(
        folder,
        items.map(({ name }) => name),
      );
      const inner = items.filter((item) => !item.isFile() && !/^\.|^node_modules$/.test(item.name));
      if ((files && !files.package && depth > 0) || depth === MAX_DEPTH) return files ? [files] : [];
      const names = inner.map(({ name }) => name).sort();
      const below = names.flatMap((name) => search(reader, join(folder, name), depth + 1));
      if (!files?.package) return files ? [files, ...below] : below;
      // Many projects have a `package.json` with a `bin`. Such a folder does not hide the skills within it, and
      // packages nested in it do not count as skills.
      const declared = below.filter((each) => !each.package);
      return depth === 0 && declared.length > 0 ? declared : [files, ...declared];
    } catch (error) {
      scan.problems.push({ path: folder, message: `Cannot read this folder: ${reasonOf(error)}.` });
      return [];
    }
  }

  const read = ({ path, scope }: Root) =>
    readEntries(cache, path, scope, search(new SkillFileReader(links, scope, scan.fingerprints), path, 0));

  /**
   * Bundled skills are part of the build, so they are read again only if their root's or a manifest's time has changed.
   */
  async function readBundled(root: Root): Promise<CatalogEntry[]> {
    const key = ["bundled", root.path];
    const timesOf = (entries: CatalogEntry[]) =>
      [root.path, ...entries.flatMap(({ path, sources }) => Object.keys(sources).map((name) => `${path}/${name}`))]
        .map((path) => statOf(path)?.ctimeMs)
        .join();
    const known = cache.get<{ entries: CatalogEntry[]; times: string }>(key);
    if (known && known.times === timesOf(known.entries)) {
      for (const { path } of known.entries) seen.add(path);
      return known.entries;
    }
    const entries = await read(root);
    // A build or an install in progress may have left some skills out, and such a scan must not be cached.
    const folders = statOf(root.path) ? readdirSync(root.path) : undefined;
    const isWhole = entries.length > 0 && entries.filter(({ contract }) => contract).length === folders?.length;
    if (isWhole && scan.problems.length === 0) cache.set(key, { entries, times: timesOf(entries) });
    return entries;
  }

  // The most trusted scope is scanned first, so a skill keeps that scope even if a link or a setting adds it to
  // another.
  const found = new Map<Root, CatalogEntry[]>();
  for (const root of roots.toSorted((a, b) => SCOPES.indexOf(b.scope) - SCOPES.indexOf(a.scope)))
    found.set(root, await (root.scope === "bundled" ? readBundled(root) : read(root)));
  scan.entries = roots.flatMap((root) => found.get(root) ?? []);
  return scan;
}

const NOT_SHIPPED = /^(?:\.git|node_modules|__pycache__|\.?venv)$/;

/** The relative paths of the files in a skill's folder, without those that tools made. */
export function filesUnder(folder: string, prefix = ""): string[] {
  try {
    return readdirSync(join(folder, prefix), { withFileTypes: true }).flatMap((item) => {
      if (!item.isDirectory()) return prefix + item.name;
      return NOT_SHIPPED.test(item.name) ? [] : filesUnder(folder, `${prefix}${item.name}/`);
    });
  } catch (error) {
    // The skill is still listed. Calling it reports what cannot be read.
    if (systemCode(error) === undefined) throw error;
    return [];
  }
}
