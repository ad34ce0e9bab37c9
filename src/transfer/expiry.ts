import { readdir, readFile, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { SkillcellError, systemCode } from "../contract/errors.js";
import { isProcessAlive } from "../disk/process-identity.js";
import { removeTree } from "../disk/transaction/entries.js";
import type { Database } from "../storage/database.js";
import { findParked } from "../storage/parked-table.js";
import { WorkflowTable } from "../storage/workflow-table.js";
import { outputsFolder, ownerFile, uploadsFolder } from "./folders.js";
import type { FileLimits } from "./limits.js";
import { type FileIndex, readIndex } from "./store.js";

/** A folder is made a moment before its `owner` file. */
const CLAIM_MS = 10_000;
/** Bounds the work of one sweep. */
const MAX_RUNS = 20_000;

/** Another process may remove a folder at any moment. */
function unlessMissing(error: unknown): undefined {
  if (systemCode(error) !== "ENOENT") throw error;
  return undefined;
}

const textOf = (path: string): Promise<string | undefined> => readFile(path, "utf8").catch(unlessMissing);

/** The folders that no live process is using, with their ages. */
async function* unclaimed(
  parent: string,
  now: number,
): AsyncGenerator<{ folder: string; age: number; hadOwner: boolean }> {
  for (const name of (await readdir(parent).catch(unlessMissing)) ?? []) {
    const folder = join(parent, name);
    const [owner, stats] = await Promise.all([textOf(ownerFile(folder)), stat(folder).catch(unlessMissing)]);
    if (stats && owner !== "" && !(owner && isProcessAlive(owner)))
      yield { folder, age: now - stats.mtimeMs, hadOwner: owner !== undefined };
  }
}

/** Removes the uploads of calls that cannot go on. A workflow that has failed can be resumed with its files for `keep`. */
export async function pruneUploads(home: string, database: Database, keep: number, now = Date.now()): Promise<void> {
  for await (const { folder, age, hadOwner } of unclaimed(uploadsFolder(home), now)) {
    const run = await textOf(join(folder, "run"));
    const state = run && new WorkflowTable(database).find(run)?.state;
    const isWanted = run
      ? findParked(database, run) !== undefined || (state === "failed" ? age < keep : state !== undefined)
      : !hadOwner && age < CLAIM_MS;
    if (!isWanted) removeTree(folder);
  }
}

/** Removes the files of runs that have expired, and then those of the oldest runs until the rest fit. The newest run's stay. */
export async function pruneOutputs(
  home: string,
  { keep, maxStored }: FileLimits,
  sparesNewest = false,
  now = Date.now(),
): Promise<void> {
  const runs: { folder: string; at: number; size: number }[] = [];
  for await (const { folder, age, hadOwner } of unclaimed(outputsFolder(home), now)) {
    let index: FileIndex | undefined;
    try {
      index = readIndex(folder);
    } catch (error) {
      // Only the newer release that wrote this index can tell when its files expire.
      if (error instanceof SkillcellError && error.code === "incompatible") continue;
      throw error;
    }
    if (index && now - index.storedAt < keep)
      runs.push({ folder, at: index.storedAt, size: index.files.reduce((sum, { size }) => sum + size, 0) });
    else if (index || hadOwner || age >= Math.min(keep, CLAIM_MS)) await rm(folder, { recursive: true, force: true });
  }
  let bytes = 0;
  for (const [rank, { folder, size }] of runs.sort((a, b) => b.at - a.at).entries()) {
    bytes += size;
    const fits = (bytes <= maxStored && rank < MAX_RUNS) || (sparesNewest && rank === 0);
    if (!fits) await rm(folder, { recursive: true, force: true });
  }
}

const SWEEP_EVERY_MS = 60_000;

/** Prunes in the background, for a process that stores files. */
export class FileSweeper {
  readonly #home: string;
  readonly #database: Database;
  readonly #onError: (error: unknown) => void;
  #limits: FileLimits | undefined;
  #timer: NodeJS.Timeout | undefined;
  #sweeping: Promise<void> | undefined;
  #added = 0;

  constructor(home: string, database: Database, onError: (error: unknown) => void) {
    this.#home = home;
    this.#database = database;
    this.#onError = onError;
  }

  /** Sweeps now and then each minute. Storing a twentieth of `maxStored` brings the next sweep forward. */
  watch(limits: FileLimits, addedBytes = 0): void {
    this.#limits = limits;
    this.#added += addedBytes;
    if (!this.#timer || this.#added > limits.maxStored / 20) this.#sweep();
    this.#timer ??= setInterval(() => this.#sweep(), SWEEP_EVERY_MS).unref();
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    await this.#sweeping;
  }

  #sweep(): void {
    const limits = this.#limits;
    if (this.#sweeping || !limits) return;
    this.#added = 0;
    const now = this.#database.trustedNow();
    this.#sweeping = pruneOutputs(this.#home, limits, true, now)
      .then(() => pruneUploads(this.#home, this.#database, limits.keep, now))
      .catch(this.#onError)
      .finally(() => {
        this.#sweeping = undefined;
      });
  }
}
