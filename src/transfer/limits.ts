import { MB } from "../contract/units.js";
import type { Config } from "../policy/config.js";

/*
 * This folder holds the files that travel with a call, in the home folder, where no other call can reach them.
 *
 * - `uploads.ts` receives a call's files, and `path-fields.ts` puts their paths into its input. They go when the call ends.
 * - `outputs.ts` copies each file that the call writes, just before it lands. `store.ts` serves the copies.
 * - `earlier-content.ts` finds the written files that may hold another caller's data, which get no copy.
 * - `expiry.ts` removes old copies, and the uploads of calls that were killed.
 *
 * A transport only moves bytes to and from these.
 */

export interface FileLimits {
  /** The bytes that one call may send, and also the bytes that it may get back. */
  maxSize: number;
  /** How long a run's files can be fetched. */
  keep: number;
  /** The bytes that the files of all runs may take together. */
  maxStored: number;
}

export function fileLimitsOf({ files, history }: Pick<Config, "files" | "history">): FileLimits {
  return {
    maxSize: files?.maxSize ?? 1024 * MB,
    keep: Math.min(files?.keep ?? 86400e3, history?.keep ?? Number.POSITIVE_INFINITY),
    maxStored: files?.maxStored ?? 10_240 * MB,
  };
}
