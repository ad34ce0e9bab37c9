import { posix } from "node:path";
import { type Contract, entryPoints } from "../../contract/contract.js";
import { SkillcellError } from "../../contract/errors.js";
import { MAX_MANIFEST_BYTES } from "../../contract/limits.js";
import { problemError } from "../../contract/problem.js";
import { assembleContract, type ContractReading } from "../../manifest/assemble.js";
import { collectSkillFiles, isSkillFileName, takeFile } from "../../manifest/skill-files.js";
import type { FileMap } from "../store/files.js";
import type { Source } from "./source.js";
import type { TreeWalker } from "./tree.js";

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
  return posix.join(posix.basename(location).replace(/\.(?:git|tgz|tar\.gz|zip)(?:\?.*)?$/i, ""), folder);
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

/**
 * Finds the skill in a folder, or else the skills under it. If two have one name, as when an agent's folder holds a
 * copy, the one with the shallower, non-hidden path wins, unless `keepsNamesakes` is set.
 */
export async function discover(
  walker: TreeWalker,
  under = "",
  top?: string,
  keepsNamesakes = false,
): Promise<FoundSkill[]> {
  const start = walker.follow(under);
  if (typeof start !== "string") return [];
  const prefix = start && `${start}/`;
  const folders = [...walker.folders]
    .filter(([path, names]) => `${path}/`.startsWith(prefix) && names.some(isSkillFileName))
    .map(([path]) => path)
    .filter((path) => !/(?:^|\/)node_modules\//.test(path.slice(prefix.length)));
  const rank = (path: string) => (/(?:^|\/)\./.test(path) ? 1000 : 0) + (path ? path.split("/").length : 0);
  folders.sort((a, b) => rank(a) - rank(b) || (a < b ? -1 : 1));
  const [byName, taken] = [new Map<string, FoundSkill>(), new Set<string>()];
  const isWithinSkill = (path: string): boolean =>
    path !== "" && (taken.has(posix.dirname(`/${path}`).slice(1)) || isWithinSkill(posix.dirname(`/${path}`).slice(1)));
  for (const found of await readFolders(walker, folders, top)) {
    if (isWithinSkill(found.path) || found.contract?.package) continue;
    taken.add(found.path);
    const key = keepsNamesakes ? found.path : found.name;
    if (!byName.has(key)) byName.set(key, found);
  }
  return byName.size > 0 ? [...byName.values()] : readFolders(walker, [start], top);
}
