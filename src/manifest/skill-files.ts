import { lstatSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { type Scope, type Skill, seatOf } from "../contract/contract.js";
import { MAX_MANIFEST_BYTES } from "../contract/limits.js";
import type { Problem } from "../contract/problem.js";
import { decodeText, readBounded, reasonOf, sha256 } from "../disk/files.js";
import { absolutePath, isInside, realPath, statOf } from "../disk/paths.js";
import type { Stamps } from "../disk/stamps.js";
import { type NpmPackage, readPackage } from "./npm-package.js";

const MANIFESTS = ["skill.yaml", "skill.yml", "skills.yaml", "skills.yml", "skill.json", "manifest.json"];
const INSTRUCTIONS = "skill.md";
/** Files whose presence says what runs, where the manifest does not. */
const COMPANIONS = ["execute.ts", "execute.js", "execute.mjs", "execute.cjs", "prompt.md"];

/** Many programs have a `manifest.json`. It is a skill's when it has a key that only a skill's would. */
const OUR_KEYS =
  /"(?:entry|command|prompt|steps|mcp|actions|execution|manifestVersion|runtimeCompatibility|(?:in|out)put(?:_schema|Schema)?)"\s*:/;
const FOREIGN_KEYS = /"(?:manifest_version|start_url|short_name)"\s*:/;

export interface SourceFile {
  name: string;
  text: string;
}

/** Everything that a contract is read from. */
export interface SkillFiles {
  folder: string;
  manifest?: SourceFile;
  instructions?: SourceFile;
  /** The `tools.json` beside a prompt. */
  tools?: SourceFile;
  package?: NpmPackage;
  /** Further manifests, which lose to the first. */
  ignored: string[];
  companions: string[];
  hashes: Record<string, string>;
  faults: Problem[];
}

export function isSkillFileName(name: string): boolean {
  return [...MANIFESTS, INSTRUCTIONS].includes(name.toLowerCase());
}

/** A skill's folder, or its file where that has a name of its own. Several such files may share a folder. */
export function locationOf({ path, sources }: Pick<Skill, "path" | "sources">): string {
  const [name = ""] = Object.keys(sources);
  return /\.ya?ml$/i.test(name) && !isSkillFileName(name) ? join(path, name) : path;
}

export function approvalKeyOf(skill: Pick<Skill, "installation" | "path" | "sources">): string {
  return skill.installation?.seat ?? locationOf(skill);
}

function isOurs({ name, text }: SourceFile): boolean {
  return name.toLowerCase() !== "manifest.json" || (OUR_KEYS.test(text) && !FOREIGN_KEYS.test(text));
}

/** Picks a skill's files from the names in a folder, on disk or not. Gives nothing if it holds no skill. */
export function collectSkillFiles(
  folder: string,
  names: string[],
  read: (files: SkillFiles, name: string) => SourceFile | undefined,
  namesIn: (inner: string) => string[],
): SkillFiles | undefined {
  const named = (wanted: string) => names.filter((name) => name.toLowerCase() === wanted).sort();
  const companions = COMPANIONS.filter((name) => names.includes(name));
  const files: SkillFiles = { folder, ignored: [], companions, hashes: {}, faults: [] };
  for (const name of MANIFESTS.flatMap(named)) {
    const file = read(files, name);
    if (!file || !isOurs(file)) delete files.hashes[name];
    else if (files.manifest) files.ignored.push(name);
    else files.manifest = file;
  }
  const [instructions] = named(INSTRUCTIONS);
  if (instructions) files.instructions = read(files, instructions);
  if (files.manifest && (names.includes("prompt.md") || /\bprompt"?\s*:/.test(files.manifest.text))) {
    if (names.includes("tools.json")) files.tools = read(files, "tools.json");
    const [handler] = namesIn("handlers")
      .filter((name) => /^post_process\.[a-z]+$/.test(name))
      .sort();
    if (handler) companions.push(`handlers/${handler}`);
  }
  if (files.manifest || files.instructions || files.faults.length > 0) return files;
  files.package = names.includes("package.json") ? readPackage(read(files, "package.json")?.text ?? "") : undefined;
  if (files.package && names.includes("node_modules")) files.package.dependencies = {};
  return files.package && files;
}

/** Notes a file's hash, or why it cannot be read. */
export function takeFile(files: SkillFiles, name: string, read: () => Buffer): SourceFile | undefined {
  try {
    const bytes = read();
    files.hashes[name] = sha256(bytes);
    return { name, text: decodeText(bytes).replace(/\r\n?/g, "\n") };
  } catch (error) {
    const hint = "A manifest or a `SKILL.md` is a UTF-8 file of at most 1MB.";
    files.faults.push({ path: join(files.folder, name), message: `Cannot read this file: ${reasonOf(error)}.`, hint });
    return undefined;
  }
}

/** What decides where a linked manifest or `SKILL.md` may lead. */
export interface LinkRules {
  home: string;
  isOpenPlace(real: string): boolean;
}

export class SkillFileReader {
  readonly #links: LinkRules;
  readonly #scope: Scope;
  readonly #stamps: Stamps;

  constructor(links: LinkRules, scope: Scope, stamps: Stamps) {
    this.#links = links;
    this.#scope = scope;
    this.#stamps = stamps;
  }

  /** Gives nothing if the folder, a real path, holds no skill. */
  readFolder(folder: string, names = readdirSync(folder), read = this.#read.bind(this)): SkillFiles | undefined {
    const namesIn = (inner: string) =>
      this.#stamps.add(join(folder, inner))?.isDirectory() ? readdirSync(join(folder, inner)) : [];
    return collectSkillFiles(folder, names, read, namesIn);
  }

  /** A manifest with a name of its own, such as a workflow's. */
  readLoneFile(path: string, read = this.#read.bind(this)): SkillFiles {
    const files: SkillFiles = { folder: dirname(path), ignored: [], companions: [], hashes: {}, faults: [] };
    files.manifest = read(files, basename(path));
    return files;
  }

  /** As if the bytes were saved at a path, whose folder is a real path. Gives nothing if that would be no skill. */
  readUnsaved(path: string, bytes: Buffer): SkillFiles | undefined {
    const [folder, own] = [dirname(path), basename(path)];
    const read = (files: SkillFiles, name: string) =>
      name === own ? takeFile(files, name, () => bytes) : this.#read(files, name);
    const beside = statOf(folder)?.isDirectory() ? readdirSync(folder) : [];
    if (isSkillFileName(own)) return this.readFolder(folder, [...new Set([...beside, own])], read);
    return /\.ya?ml$/i.test(own) ? this.readLoneFile(path, read) : undefined;
  }

  #read(files: SkillFiles, name: string): SourceFile | undefined {
    const path = join(files.folder, name);
    this.#stamps.add(path);
    const reason = this.#linkFault(files.folder, name);
    if (reason) {
      const hint =
        "Its text reaches callers without approval, so a link must not lead to a private file. Copy the file into the skill's folder.";
      files.faults.push({ path, message: `Cannot read this file: ${reason}.`, hint });
      return undefined;
    }
    return takeFile(files, name, () => readBounded(path, MAX_MANIFEST_BYTES));
  }

  /** A `SKILL.md` is given whole to any caller, and a manifest's faults quote it. */
  #linkFault(folder: string, name: string): string | undefined {
    const path = join(folder, name);
    if (!statOf(path, lstatSync)?.isSymbolicLink()) return undefined;
    const target = realPath(path);
    const isInstructions = name.toLowerCase() === INSTRUCTIONS;
    if (isInstructions && !/\.md$/i.test(target)) return "it links to a file that is not Markdown";
    if (isInside(folder, target)) return undefined;
    if (isInstructions && isInside(this.#links.home, target)) return "it links into Skillcell's home folder";
    const isNamesake = basename(target).toLowerCase() === name.toLowerCase();
    if (this.#scope !== "workspace" || isNamesake || this.#links.isOpenPlace(target)) return undefined;
    return `it links to a file that is not named \`${name}\`, outside the workspace and the skills roots or among their secrets`;
  }
}

/** Where a path that a skill names leads. One that leaves a copy in the store starts at the place that the copy stands for. */
export function pathFrom(skill: Pick<Skill, "installation" | "path">, path: string): string {
  const own = absolutePath(skill.path, path);
  return isInside(skill.path, own) ? own : absolutePath(seatOf(skill), path);
}
