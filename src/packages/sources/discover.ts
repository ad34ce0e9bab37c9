import { posix } from "node:path";
import { type Contract, entryPoints } from "../../contract/contract.js";
import { SkillcellError } from "../../contract/errors.js";
import { MAX_MANIFEST_BYTES } from "../../contract/limits.js";
import { problemError } from "../../contract/problem.js";
import { assembleContract, type ContractReading } from "../../manifest/assemble.js";
import { collectSkillFiles, isSkillFileName, takeFile } from "../../manifest/skill-files.js";
import type { FileMap } from "../store/files.js";
import type { LeftOut, Source } from "./source.js";
import { isWithin, type TreeWalker } from "./tree.js";

/** A skill within a source, whether or not its contract loads. */
export interface FoundSkill extends ContractReading {
  path: string;
}

/**
 * Reads a contract from files in memory. `label` names the folder in messages, and its last part is the default name.
 */
export async function readingOf(
  label: string,
  files: FileMap,
  names = [...files.keys()],
): Promise<ContractReading | undefined> {
  const namesIn = (inner: string) =>
    [...files.keys()].flatMap((name) => (name.startsWith(`${inner}/`) ? [name.slice(inner.length + 1)] : []));
  const collected = collectSkillFiles(
    label,
    names,
    (into, name) =>
      takeFile(into, name, () => {
        const bytes = files.get(name)?.bytes;
        if (!bytes || bytes.length > MAX_MANIFEST_BYTES)
          throw new Error("it is too large, or is not a file in the source");
        return bytes;
      }),
    namesIn,
  );
  if (!collected?.manifest && !collected?.package) return collected && assembleContract(collected);
  return (await import("../../manifest/read-contract.js")).readContract(collected);
}

export function contractOf(reading: ContractReading | undefined, label: string): Contract {
  if (reading?.contract) return reading.contract;
  if (reading) throw problemError(reading.isTooNew ? "incompatible" : "invalid_manifest", reading.errors);
  throw new SkillcellError("not_found", `There is no skill in \`${label}\`.`, {
    hint: "A skill is a folder with a `skill.yaml` or a `SKILL.md`.",
  });
}

/** The entry files that a manifest names but that are missing, as when they are built and not committed. */
export function missingEntries(contract: Contract, files: Map<string, unknown>): string[] {
  const names = new Set(Array.from(files.keys(), (name) => name.normalize("NFC")));
  const entries = entryPoints(contract).flatMap(
    ({ body }) => ("entry" in body ? body.entry : "bin" in body ? body.bin : undefined) ?? [],
  );
  return entries.filter((entry) => !names.has(entry.normalize("NFC")));
}

function labelOf({ location }: Source, folder: string): string {
  return posix.join(posix.basename(location).replace(/\.(?:git|tgz|tar\.gz|zip|skill)(?:\?.*)?$/i, ""), folder);
}

async function readFolders(walker: TreeWalker, folders: string[], top: string | undefined): Promise<FoundSkill[]> {
  const { items, source } = walker.tree;
  const lists = folders.map((folder) => {
    const names = (walker.folders.get(folder) ?? []).filter(
      (name) => isSkillFileName(name) || ["package.json", "tools.json"].includes(name),
    );
    const pairs = names.flatMap((name): [string, string][] => {
      const path = walker.follow(posix.join(folder, name));
      return typeof path === "string" && (items.get(path)?.size ?? Infinity) <= MAX_MANIFEST_BYTES
        ? [[name, path]]
        : [];
    });
    return new Map(pairs);
  });
  const readings = (await walker.read(lists)).map(async (files, at) => {
    const path = folders[at] as string;
    const reading = await readingOf(
      top ? posix.join(top, path) : labelOf(source, path),
      files,
      walker.folders.get(path),
    );
    return reading ? [{ ...reading, path }] : [];
  });
  return (await Promise.all(readings)).flat();
}

const IN_PACKAGE = /(?:^|\/)node_modules\//;

/** The folders under one that have a skill's file, and those to which its links lead. */
function skillFolders(walker: TreeWalker, under: string): string[] {
  const start = walker.follow(under);
  if (typeof start !== "string") return [];
  const [found, seen] = [[] as string[], new Set([start])];
  for (const folder of seen) {
    const names = walker.folders.get(folder) ?? [];
    if (names.some(isSkillFileName)) found.push(folder);
    for (const name of names) {
      const path = posix.join(folder, name);
      const isLink = walker.tree.items.get(path)?.link !== undefined;
      const target = isLink ? walker.follow(path) : path;
      // A link to a folder above would bring in the skills beside the one that was named.
      if (typeof target === "string" && walker.folders.has(target) && !isWithin(target, start)) seen.add(target);
    }
  }
  return found;
}

const isPackaged = (start: string, path: string): boolean => IN_PACKAGE.test(`${path.replace(start, "")}/`);

/** The folders of the skills in a folder, without those of npm packages that were installed there. */
export function skillsUnder(walker: TreeWalker, under: string): string[] {
  return skillFolders(walker, under).filter((path) => !isPackaged(under, path));
}

/** Finds every skill in a folder and under it. Those with shallow paths come first, and those in hidden folders last. */
export async function discover(walker: TreeWalker, under = "", top?: string): Promise<FoundSkill[]> {
  const start = walker.follow(under);
  if (typeof start !== "string") return [];
  const rank = (path: string) => (/(?:^|\/)\./.test(path) ? 1000 : 0) + (path ? path.split("/").length : 0);
  const folders = skillsUnder(walker, start).sort((a, b) => rank(a) - rank(b) || (a < b ? -1 : 1));
  const found = (await readFolders(walker, folders, top)).filter(({ contract }) => !contract?.package);
  return found.length > 0 ? found : readFolders(walker, [start], top);
}

/** The folders that `.gitmodules` names and that have no files, as in a clone without submodules or a host's zip. */
async function emptySubmodules({ tree, folders }: TreeWalker): Promise<string[]> {
  const file = tree.items.get(".gitmodules");
  if (tree.source.commit || !file || file.problem || file.link !== undefined) return [];
  const text = String((await tree.read([".gitmodules"]))[0]);
  const paths = Array.from(text.matchAll(/^\s*path\s*=\s*"?(.+?)"?\s*$/gm), ([, path = ""]) => path);
  return paths.filter((path) => !folders.has(path));
}

/** What may be a skill under a folder, and is not among those that `discover` finds. */
export async function unsearched(walker: TreeWalker, start: string): Promise<LeftOut[]> {
  const reasons = new Map<string, string>();
  const skills = skillFolders(walker, start);
  for (const path of skills.filter((each) => isPackaged(start, each))) reasons.set(path, "it is in `node_modules`");
  for (const path of await emptySubmodules(walker))
    if (isWithin(start, path))
      reasons.set(path, "it is a submodule whose files are not here. Add the repository by its URL");
  for (const [path, { problem, link }] of walker.tree.items) {
    const isPacked = /\.skill$/i.test(path);
    if (!(problem || link !== undefined || isPacked) || !(isWithin(start, path) || isWithin(path, start))) continue;
    // A skill's own files are named when that skill is read.
    if (skills.some((folder) => isWithin(folder, path))) continue;
    const target = walker.follow(path);
    const mayBeSkill = problem || path === start || /(?:^|\/)skills(?:\/[^/]+)?$/.test(path);
    if (typeof target !== "string" && mayBeSkill) reasons.set(path, target.problem);
    else if (isPacked && !walker.folders.has(target as string))
      reasons.set(path, "it is an archive, which `add` takes by its own path or URL");
  }
  return Array.from(reasons, ([path, reason]) => ({ what: `\`${path}\``, reason }));
}
