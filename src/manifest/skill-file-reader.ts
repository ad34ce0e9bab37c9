import { lstatSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { MAX_MANIFEST_BYTES } from "../contract/limits.js";
import type { Scope } from "../contract/scope.js";
import { readBounded } from "../disk/files.js";
import type { Fingerprints } from "../disk/fingerprints.js";
import { isInside, realPath, statOf } from "../disk/paths.js";
import {
  collectSkillFiles,
  INSTRUCTIONS,
  isSkillFileName,
  type SkillFiles,
  type SourceFile,
  takeFile,
} from "./skill-files.js";

/** What decides where a linked manifest or `SKILL.md` may lead. */
export interface LinkRules {
  home: string;
  isFreelyReadable(real: string): boolean;
}

export class SkillFileReader {
  readonly #links: LinkRules;
  readonly #scope: Scope;
  readonly #fingerprints: Fingerprints;

  constructor(links: LinkRules, scope: Scope, fingerprints: Fingerprints) {
    this.#links = links;
    this.#scope = scope;
    this.#fingerprints = fingerprints;
  }

  /** Returns `undefined` if the folder, a real path, holds no skill. */
  readFolder(folder: string, names = readdirSync(folder), read = this.#read.bind(this)): SkillFiles | undefined {
    const namesIn = (inner: string) =>
      this.#fingerprints.add(join(folder, inner))?.isDirectory() ? readdirSync(join(folder, inner)) : [];
    return collectSkillFiles(folder, names, read, namesIn);
  }

  /** A manifest with a name of its own, such as a workflow's. */
  readLoneFile(path: string, read = this.#read.bind(this)): SkillFiles {
    const files: SkillFiles = { folder: dirname(path), ignored: [], companions: [], hashes: {}, errors: [] };
    files.manifest = read(files, basename(path));
    return files;
  }

  /**
   * Reads a skill as if `bytes` were saved at `path`, whose folder is a real path. Returns `undefined` if that would be
   * no skill.
   */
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
    this.#fingerprints.add(path);
    const reason = this.#linkProblem(files.folder, name);
    if (reason) {
      const hint =
        "Its text reaches callers without approval, so a link must not lead to a private file. Copy the file into the skill's folder.";
      files.errors.push({ path, message: `Cannot read this file: ${reason}.`, hint });
      return undefined;
    }
    return takeFile(files, name, () => readBounded(path, MAX_MANIFEST_BYTES));
  }

  /** Why a linked file must not be read, if so. Any caller can read a `SKILL.md`, and a manifest's errors quote the manifest. */
  #linkProblem(folder: string, name: string): string | undefined {
    const path = join(folder, name);
    if (!statOf(path, lstatSync)?.isSymbolicLink()) return undefined;
    const target = realPath(path);
    const isInstructions = name.toLowerCase() === INSTRUCTIONS;
    if (isInstructions && !/\.md$/i.test(target)) return "it links to a file that is not Markdown";
    if (isInside(folder, target)) return undefined;
    if (isInstructions && isInside(this.#links.home, target)) return "it links into Skillcell's home folder";
    const isNamesake = basename(target).toLowerCase() === name.toLowerCase();
    if (this.#scope !== "workspace" || isNamesake || this.#links.isFreelyReadable(target)) return undefined;
    return `it links to a file that is not named \`${name}\`, outside the workspace and the skills roots or among their secrets`;
  }
}
