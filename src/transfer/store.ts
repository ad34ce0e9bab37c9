import { createReadStream, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { newerFormat, SkillcellError, systemCode } from "../contract/errors.js";
import type { OutputFile, WrittenFile } from "../contract/files.js";
import { KB } from "../contract/units.js";
import { openRegular, sha256, writeAtomically } from "../disk/files.js";
import { outputsFolder } from "./folders.js";

/*
 * A run's files are in `files/<hash of its id>/` in the home folder. `index.json` lists them, and each copy has a random name,
 * so no path that a skill or a client chose is ever opened. The store is separate from history, as stored results are.
 */

const FORMAT_VERSION = 1;

export interface StoredFile extends WrittenFile {
  /** The name of the copy. */
  copy: string;
  /** Set if a caller gets the file only where the run's output names it. */
  needsNaming?: boolean;
  /** Whether the run's result lists it. Only those are served. */
  isOffered?: boolean;
}

export interface FileIndex {
  caller: string;
  storedAt: number;
  expiresAt: number;
  files: StoredFile[];
}

export const folderOfRun = (home: string, run: string): string => join(outputsFolder(home), sha256(run).slice(0, 32));
export const indexFile = (folder: string): string => join(folder, "index.json");

export const describeFile = ({ path, size, mediaType, sha256 }: OutputFile): OutputFile => ({
  path,
  size,
  mediaType,
  sha256,
});

export function readIndex(folder: string): FileIndex | undefined {
  try {
    const index: FileIndex & { version: number } = JSON.parse(readFileSync(indexFile(folder), "utf8"));
    if (index.version > FORMAT_VERSION) throw newerFormat(indexFile(folder));
    return index.expiresAt > Date.now() ? index : undefined;
  } catch (error) {
    if (systemCode(error) === "ENOENT" || error instanceof SyntaxError) return undefined;
    throw error;
  }
}

export function writeIndex(folder: string, index: FileIndex): void {
  writeAtomically(indexFile(folder), JSON.stringify({ version: FORMAT_VERSION, ...index }));
}

/** The files of one run that a requester may fetch. */
export class RunFiles {
  readonly files: StoredFile[];
  readonly expiresAt: number | undefined;
  readonly #folder: string;

  /** `caller` is empty for the operator, who may fetch every run's files. Another caller's run looks as if it had none. */
  constructor(home: string, run: string, caller: string) {
    this.#folder = folderOfRun(home, run);
    const stored = readIndex(this.#folder);
    const index = caller === "" || stored?.caller === caller ? stored : undefined;
    this.files = index?.files.filter(({ isOffered }) => isOffered) ?? [];
    this.expiresAt = index?.expiresAt;
  }

  /** An absolute path is also found without its first slash, which a URL tends to lose. */
  get(path: string): StoredFile {
    const file = this.files.find((each) => each.path === path) ?? this.files.find((each) => each.path === `/${path}`);
    if (file) return file;
    throw noSuchFile(path);
  }

  /** Opens the copy at once, so that a sweep cannot cut the stream short. `end` is the last byte to read. */
  open({ copy, path }: StoredFile, range: { start?: number; end?: number } = {}): Readable {
    try {
      const { fd } = openRegular(join(this.#folder, copy));
      return createReadStream("", { fd, highWaterMark: 256 * KB, ...range });
    } catch (error) {
      throw systemCode(error) === "ENOENT" ? noSuchFile(path) : error;
    }
  }

  remove(): void {
    rmSync(this.#folder, { recursive: true, force: true });
  }
}

function noSuchFile(path: string): SkillcellError {
  return new SkillcellError("not_found", `This run has no file \`${path.slice(0, 300)}\`, or it has expired.`, {
    hint: "A result's `files` lists what can be fetched. `files.keep` says for how long.",
  });
}
