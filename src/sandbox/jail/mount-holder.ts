import { closeSync, openSync } from "node:fs";
import type { Socket } from "node:net";
import { spawnApart } from "../inherited.js";

/**
 * The call's changes land and its record is written during the sleep, before the disk gets busy. The shell does the
 * waiting, because a command exits before a timer of its own would fire, and closes its database last.
 */
const HOLDER = "{ read _ <&4; sleep 0.2; } &";

/**
 * Linux flushes the whole underlying file system when it unmounts an overlay, which can take seconds and would delay
 * the jail's exit. So a shell outside the jail holds the mount namespace open, and absorbs that delay after the call.
 * `pid` is the jail's first process. `letGo` starts the program, and is called as soon as the namespace is held.
 */
export function holdMounts(pid: number, letGo: () => void, gone: Promise<unknown>): void {
  const namespace = openSync(`/proc/${pid}/ns/mnt`, "r");
  try {
    letGo();
    const stdio = ["ignore", "ignore", "ignore", namespace, "pipe"] as const;
    const holder = spawnApart("/bin/sh", ["-c", HOLDER], { cwd: "/", env: {} }, [...stdio]);
    const input = holder.stdio[4] as Socket;
    holder.on("error", () => input.destroy()).unref();
    input.unref().on("error", () => input.destroy());
    gone.then(() => input.destroy());
  } finally {
    closeSync(namespace);
  }
}
