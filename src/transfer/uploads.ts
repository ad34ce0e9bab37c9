import { randomUUID } from "node:crypto";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, extname, join } from "node:path";
import { SkillcellError } from "../contract/errors.js";
import { filesTooLarge, MAX_FILES } from "../contract/files.js";
import { statOf } from "../disk/paths.js";
import { removeTree } from "../disk/transaction/entries.js";
import { type Chunks, claimFolder, ownerFile, uploadsFolder, writeChunks } from "./folders.js";

/*
 * One call's uploads are in `uploads/<random>/` in the home folder:
 *
 *   owner               the process that runs the call
 *   run                 the id of its run
 *   files/<n>/<name>    each file in a folder of its own, so that two can have one name
 *
 * The call's grant opens `files/`, and the functions below take that path.
 */

/** Leaves room within the usual 255 for a skill to add a suffix. */
const MAX_NAME_BYTES = 200;

export interface Upload {
  field: string;
  name: string;
  path: string;
  sha256: string;
}

/** Makes one file name from whatever a client sent. The extension stays, because programs choose a format by it. */
export function safeName(sent: string): string {
  const last = sent.toWellFormed().split(/[\\/]/).at(-1) ?? "";
  const name = last.replace(/[\p{Cc}\p{Bidi_Control}]/gu, "");
  if (/^\.{0,2}$/.test(name)) return "upload";
  if (Buffer.byteLength(name) <= MAX_NAME_BYTES) return name;
  const extension = extname(name).length <= 16 ? extname(name) : "";
  const room = new Uint8Array(MAX_NAME_BYTES - Buffer.byteLength(extension));
  return name.slice(0, new TextEncoder().encodeInto(name, room).read) + extension;
}

/** The files that have arrived for one call. Nothing is on disk until the first does. */
export class Uploads {
  readonly folder: string;
  readonly files: Upload[] = [];
  size = 0;
  readonly #maxSize: number;
  #count = 0;

  constructor(home: string, maxSize: number) {
    this.folder = join(uploadsFolder(home), randomUUID(), "files");
    this.#maxSize = maxSize;
  }

  /** Throws if this many more bytes would pass the limit, so that a file of a known size is refused unread. */
  checkRoom(bytes: number): void {
    if (this.size + bytes > this.#maxSize) throw filesTooLarge(this.#maxSize);
  }

  /** Stores a file, and returns its path. */
  async store(name: string, chunks: Chunks): Promise<Omit<Upload, "field">> {
    if (this.#count === MAX_FILES)
      throw new SkillcellError("invalid_input", `A call takes at most ${MAX_FILES} files.`);
    if (this.#count === 0) claimFolder(dirname(this.folder));
    const path = join(this.folder, String(++this.#count), safeName(name));
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    const { sha256 } = await writeChunks(path, chunks, ({ length }) => {
      this.checkRoom(length);
      this.size += length;
    });
    return { name, path, sha256 };
  }

  /** Stores a file that is to fill a field of the input. */
  async add(field: string, name: string, chunks: Chunks): Promise<void> {
    this.files.push({ field, ...(await this.store(name, chunks)) });
  }

  discard(): void {
    removeUploads(this.folder);
  }
}

/** Marks uploads as in use by a run in this process. Throws if they have been removed. */
export function claimUploads(folder: string, run: string): void {
  if (!statOf(folder))
    throw new SkillcellError("not_found", "The files that came with this call are no longer kept.", {
      hint: "Make the call again.",
    });
  claimFolder(dirname(folder));
  writeFileSync(join(dirname(folder), "run"), run);
}

/** Leaves uploads for a run that may go on later. A sweep removes them once it cannot. */
export function leaveUploads(folder: string): void {
  rmSync(ownerFile(dirname(folder)), { force: true });
}

export function removeUploads(folder: string): void {
  removeTree(dirname(folder));
}
