import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { SkillcellError, systemCode } from "../contract/errors.js";
import { sha256 } from "./files.js";
import { statOf } from "./paths.js";
import { isRunning, machineId, startTimeOf } from "./process-identity.js";

const WAIT_MS = 60_000;
/** Another machine's process cannot be checked, so its claim expires after this long. No commit takes as long. */
const FOREIGN_MS = 5 * 60_000;

function isHeld(folder: string, claim: string, machine: string): boolean {
  const [host, pid, startTime = "", id] = claim.split("-");
  if (host !== machine && id !== machineId())
    return Date.now() - (statOf(join(folder, claim))?.mtimeMs ?? 0) < FOREIGN_MS;
  return isRunning(Number(pid), startTime);
}

function unless(codes: string[], work: () => void): boolean {
  try {
    work();
    return true;
  } catch (error) {
    if (codes.includes(systemCode(error) ?? "")) return false;
    throw error;
  }
}

/**
 * Takes the lock that a folder represents, and returns the function that releases it. Each process writes its own claim
 * file, and proceeds only if it then sees no other live claim. Anyone can therefore delete a dead process's claim
 * without a race.
 */
export async function acquireLock(folder: string, signal?: AbortSignal, waitMs = WAIT_MS): Promise<() => void> {
  const machine = sha256(hostname()).slice(0, 8);
  const own = `${machine}-${process.pid}-${startTimeOf(process.pid) ?? ""}-${machineId()}-${randomUUID()}.claim`;
  const release = () => {
    rmSync(join(folder, own), { force: true });
    unless(["ENOTEMPTY", "EEXIST", "ENOENT"], () => rmdirSync(folder));
  };
  for (const deadline = performance.now() + waitMs; performance.now() < deadline; await sleep(5 + Math.random() * 40)) {
    signal?.throwIfAborted();
    const isClaimed = unless(["ENOENT"], () => {
      mkdirSync(folder, { recursive: true });
      writeFileSync(join(folder, own), "");
    });
    if (!isClaimed) continue;
    let isOurs = false;
    try {
      const others = readdirSync(folder).filter((name) => name.endsWith(".claim") && name !== own);
      if (others.some((claim) => isHeld(folder, claim, machine))) continue;
      for (const claim of others) rmSync(join(folder, claim), { force: true });
      isOurs = true;
      return release;
    } finally {
      if (!isOurs) release();
    }
  }
  throw new SkillcellError("unavailable", `Another command holds \`${folder}\`.`, {
    hint: "Wait for it to end. If none is running, delete the `.claim` files in that folder.",
    retryable: true,
  });
}

/** Runs `work` under the folder's lock, which excludes other processes and other tasks of this process. */
export async function exclusively<Value>(folder: string, work: () => Value | Promise<Value>): Promise<Value> {
  const release = await acquireLock(folder);
  try {
    return await work();
  } finally {
    release();
  }
}
