import { closeSync, openSync } from "node:fs";
import type { Socket } from "node:net";
import { spawnApart } from "../inherited.js";

/** The call's changes land in this time, before the disk gets busy. */
const LINGER_MS = 200;

/**
 * Linux flushes the whole file system under an overlay when it unmounts one, which can take seconds, and the jail's last
 * process would wait for that. So a shell outside the jail keeps its mounts open, and does the waiting when nobody needs it.
 * `pid` is the jail's first process. `letGo` starts the program, as soon as the mounts cannot go with it.
 */
export function holdMounts(pid: number, letGo: () => void, gone: Promise<unknown>): void {
  const namespace = openSync(`/proc/${pid}/ns/mnt`, "r");
  try {
    letGo();
    const stdio = ["ignore", "ignore", "ignore", namespace, "pipe"] as const;
    const holder = spawnApart("/bin/sh", ["-c", "read _ <&4 &"], { cwd: "/", env: {} }, [...stdio]);
    const input = holder.stdio[4] as Socket;
    holder.on("error", () => input.destroy()).unref();
    input.unref().on("error", () => input.destroy());
    gone.then(() => setTimeout(() => input.destroy(), LINGER_MS).unref());
  } finally {
    closeSync(namespace);
  }
}
