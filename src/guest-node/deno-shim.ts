import { read, readSync, writeSync } from "node:fs";
import { inspect, promisify } from "node:util";

/** Frames use their own descriptors, so that nothing printed by a skill or its child can be mistaken for a frame. */
const [FROM_HOST, TO_HOST] = [4, 5];

/** The few Deno APIs that `src/guest/` uses, implemented on Node. The build injects this in place of the global. */
export const Deno = {
  args: process.argv.slice(2),
  stdin: {
    readSync: (into: Uint8Array): number | null => readSync(FROM_HOST, into) || null,
    read: async (into: Uint8Array): Promise<number | null> =>
      (await promisify(read)(FROM_HOST, into, 0, into.length, null)).bytesRead || null,
  },
  stdout: { writeSync: (bytes: Uint8Array): number => writeSync(TO_HOST, bytes) },
  exit: (status: number): never => process.exit(status),
  inspect: (value: unknown): string => inspect(value),
};
