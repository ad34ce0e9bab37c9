import { join } from "node:path";
import { installPathOf, type Skill } from "../contract/contract.js";
import type { Problem } from "../contract/problem.js";
import { decodeText, reasonOf, sha256 } from "../disk/files.js";
import { absolutePath, isInside } from "../disk/paths.js";
import { type NpmPackage, readPackage } from "./npm-package.js";

const MANIFESTS = ["skill.yaml", "skill.yml", "skills.yaml", "skills.yml", "skill.json", "manifest.json"];
export const INSTRUCTIONS = "skill.md";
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
  /** Further manifests, which are ignored because the first one wins. */
  ignored: string[];
  companions: string[];
  hashes: Record<string, string>;
  errors: Problem[];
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
  return skill.installation?.installPath ?? locationOf(skill);
}

function isOurs({ name, text }: SourceFile): boolean {
  return name.toLowerCase() !== "manifest.json" || (OUR_KEYS.test(text) && !FOREIGN_KEYS.test(text));
}

/** Picks a skill's files from the names in a folder, on disk or not. Returns `undefined` if it holds no skill. */
export function collectSkillFiles(
  folder: string,
  names: string[],
  read: (files: SkillFiles, name: string) => SourceFile | undefined,
  namesIn: (inner: string) => string[],
): SkillFiles | undefined {
  const named = (wanted: string) => names.filter((name) => name.toLowerCase() === wanted).sort();
  const companions = COMPANIONS.filter((name) => names.includes(name));
  const files: SkillFiles = { folder, ignored: [], companions, hashes: {}, errors: [] };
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
  if (files.manifest || files.instructions || files.errors.length > 0) return files;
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
    files.errors.push({ path: join(files.folder, name), message: `Cannot read this file: ${reasonOf(error)}.`, hint });
    return undefined;
  }
}

/** Resolves a path that a skill names. For a copy in the store, a path that leaves the copy starts at the install path. */
export function pathFrom(skill: Pick<Skill, "installation" | "path">, path: string): string {
  const own = absolutePath(skill.path, path);
  return isInside(skill.path, own) ? own : absolutePath(installPathOf(skill), path);
}
