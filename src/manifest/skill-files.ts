import { readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { MAX_MANIFEST_BYTES } from "../contract/limits.js";
import type { Problem } from "../contract/problem.js";
import { decodeText, readBounded, reasonOf, sha256 } from "../disk/files.js";
import { isInside, realPath } from "../disk/paths.js";
import type { Stamps } from "../disk/stamps.js";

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
  /** Further manifests, which lose to the first. */
  ignored: string[];
  companions: string[];
  hashes: Record<string, string>;
  faults: Problem[];
}

export function isSkillFileName(name: string): boolean {
  return [...MANIFESTS, INSTRUCTIONS].includes(name.toLowerCase());
}

function isOurs({ name, text }: SourceFile): boolean {
  return name.toLowerCase() !== "manifest.json" || (OUR_KEYS.test(text) && !FOREIGN_KEYS.test(text));
}

export class SkillFileReader {
  readonly #home: string;
  readonly #stamps: Stamps;

  constructor(home: string, stamps: Stamps) {
    this.#home = home;
    this.#stamps = stamps;
  }

  /** Gives nothing if the folder, a real path, holds no skill. */
  readFolder(folder: string, names = readdirSync(folder)): SkillFiles | undefined {
    const named = (wanted: string) => names.filter((name) => name.toLowerCase() === wanted).sort();
    const companions = COMPANIONS.filter((name) => names.includes(name));
    const files: SkillFiles = { folder, ignored: [], companions, hashes: {}, faults: [] };
    for (const name of MANIFESTS.flatMap(named)) {
      const file = this.#read(files, name);
      if (!file || !isOurs(file)) delete files.hashes[name];
      else if (files.manifest) files.ignored.push(name);
      else files.manifest = file;
    }
    const [instructions] = named(INSTRUCTIONS);
    if (instructions) files.instructions = this.#read(files, instructions);
    return files.manifest || files.instructions || files.faults.length > 0 ? files : undefined;
  }

  /** A manifest with a name of its own, such as a workflow's. */
  readLoneFile(path: string): SkillFiles {
    const files: SkillFiles = { folder: dirname(path), ignored: [], companions: [], hashes: {}, faults: [] };
    files.manifest = this.#read(files, basename(path));
    return files;
  }

  #read(files: SkillFiles, name: string): SourceFile | undefined {
    const path = join(files.folder, name);
    this.#stamps.add(path);
    try {
      if (name.toLowerCase() === INSTRUCTIONS) this.#checkLink(files.folder, path);
      const bytes = readBounded(path, MAX_MANIFEST_BYTES);
      files.hashes[name] = sha256(bytes);
      return { name, text: decodeText(bytes).replace(/\r\n?/g, "\n") };
    } catch (error) {
      const hint = "A manifest or a `SKILL.md` is a UTF-8 file of at most 1MB.";
      files.faults.push({ path, message: `Cannot read this file: ${reasonOf(error)}.`, hint });
      return undefined;
    }
  }

  /** Its text goes to any caller without approval, so a link must not lead to a key or a token. */
  #checkLink(folder: string, path: string): void {
    const target = realPath(path);
    if (isInside(folder, target) && target === path) return;
    if (!/\.md$/i.test(target)) throw new Error("it links to a file that is not Markdown");
    if (isInside(this.#home, target) && !isInside(folder, target))
      throw new Error("it links into Skillcell's home folder");
  }
}
