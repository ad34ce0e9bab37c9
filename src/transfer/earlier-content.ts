import { createHash } from "node:crypto";
import { constants, createReadStream } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { KB } from "../contract/units.js";
import { lstatOf } from "../disk/transaction/entries.js";

/*
 * Callers share a workspace. A skill that adds a line to a log has written a file that also holds the lines of other callers,
 * and a copy of it would show those. This file tells such a file from one that a call wrote from scratch under an old name.
 */

const CHUNK_BYTES = 256 * KB;
const MAX_COMPARED_BYTES = 1024 * KB;
const MAX_REMEMBERED = 20_000;
const SQLITE = "SQLite format 3\0";

interface OpenFile {
  handle: FileHandle;
  size: number;
}

async function bytesAt({ handle }: OpenFile, start: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await handle.read(Buffer.alloc(length), 0, length, start);
  return buffer.subarray(0, bytesRead);
}

/** The number of bytes that two files have in common at their start, or at their end. */
async function commonLength(shorter: OpenFile, longer: OpenFile, side: "start" | "end"): Promise<number> {
  for (let done = 0; done < shorter.size; done += CHUNK_BYTES) {
    const length = Math.min(CHUNK_BYTES, shorter.size - done);
    const read = async (file: OpenFile) =>
      side === "start"
        ? bytesAt(file, done, length)
        : (await bytesAt(file, file.size - done - length, length)).reverse();
    const [ours, theirs] = [await read(shorter), await read(longer)];
    if (!ours.equals(theirs)) return done + ours.findIndex((byte, at) => byte !== theirs[at]);
  }
  return shorter.size;
}

/** Whether `now` is a database, or all of `old` with lines or list items added in one place. A number that gains a digit is neither. */
async function extendsFile(old: OpenFile, now: OpenFile): Promise<boolean> {
  const textAt = async (file: OpenFile, start: number, length: number) =>
    (await bytesAt(file, Math.max(0, start), length)).toString("latin1");
  if ((await textAt(old, 0, SQLITE.length)) === SQLITE) return true;
  if (now.size <= old.size) return false;
  const [head, tail] = [await commonLength(old, now, "start"), await commonLength(old, now, "end")];
  if (head + tail < old.size) return false;
  // The addition can lie anywhere from `old.size - tail` to `head`, so both of those places are tried.
  const [aroundStart, atEnd] = [await textAt(now, head - 1, 2), await textAt(now, now.size - tail - 1, 1)];
  return /[\n,]/.test(aroundStart + atEnd);
}

/** Whether `now` has a `share` of the words of `old`. That is so when a program loads a record, adds to it and saves it. */
async function keepsWords(old: OpenFile, now: OpenFile, share: number): Promise<boolean> {
  if (Math.max(old.size, now.size) > MAX_COMPARED_BYTES) return false;
  const wordsOf = async (file: OpenFile) => new Set((await bytesAt(file, 0, file.size)).toString().match(/\p{L}+/gu));
  const [before, after] = [await wordsOf(old), await wordsOf(now)];
  const kept = [...before].filter((word) => after.has(word)).length;
  // The same words with other numbers are the same report, made again.
  return kept > 0 && kept >= share * before.size && (share < 1 || after.size > kept);
}

async function withFile<Value>(path: string, work: (file: OpenFile) => Promise<Value>): Promise<Value> {
  const handle = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    return await work({ handle, size: (await handle.stat()).size });
  } finally {
    await handle.close();
  }
}

async function hashOf(path: string): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(path)) hash.update(chunk);
  return hash.digest("hex");
}

/** A file that a call has replaced. */
export interface Replacement {
  /** Absent if a program wrote in place, and no backup was made. */
  oldAt?: string;
  newAt: string;
  /** Whether the call read the old file first. This is known for a cell, and not for a program. */
  wasRead?: boolean;
}

/** Remembers the content that each caller's calls have written, so that a caller still gets a file that only it has added to. */
export class OwnContent {
  readonly #known = new Set<string>();
  /** A file that has been added to once is likely a shared record, also when a later call changes a part of it. */
  readonly #mixed = new Set<string>();

  add(caller: string, sha256: string): void {
    this.#known.add(sha256 + caller);
    if (this.#known.size > MAX_REMEMBERED) this.#known.delete(this.#known.values().next().value as string);
  }

  /** Whether a new file carries on old content that is not known to be this caller's. Of a program's, that is not always certain. */
  async mixingOf(
    caller: string,
    path: string,
    { oldAt, newAt, wasRead }: Replacement,
  ): Promise<"certain" | "possible" | undefined> {
    const stats = oldAt ? lstatOf(oldAt) : undefined;
    if (!oldAt || !stats?.isFile() || stats.size === 0 || wasRead === false) return void this.#mixed.delete(path);
    if (this.#known.has((await hashOf(oldAt)) + caller)) return undefined;
    const carriesOn = (old: OpenFile) =>
      withFile(
        newAt,
        async (now) => (await extendsFile(old, now)) || keepsWords(old, now, this.#mixed.has(path) ? 0.5 : 1),
      );
    if (!wasRead && !(await withFile(oldAt, carriesOn))) return "possible";
    if (this.#mixed.size < MAX_REMEMBERED) this.#mixed.add(path);
    return "certain";
  }
}
