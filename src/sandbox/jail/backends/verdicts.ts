import { readFileSync, readlinkSync } from "node:fs";
import { release } from "node:os";
import { join } from "node:path";
import { unlessSystemError } from "../../../disk/file-errors.js";
import { BUILD_ID } from "../../../disk/installation.js";
import { statOf } from "../../../disk/paths.js";
import type { Feature, JailName } from "./backend.js";

/** What the self-test of one jail found on this machine. */
export interface Verdict {
  /** The build, program, user and kernel that were tested. */
  subject: string;
  testedAt: number;
  features: Feature[];
  /** Why the jail cannot be used. `fault` is the key in the stored file. */
  fault?: string;
}

const KEEP_MS = { passed: 7 * 86400e3, failed: 600e3 };

export function verdictFile(home: string, name: JailName): string {
  return join(home, "cache", `self-test-${name}.json`);
}

/**
 * A failure holds only in the user namespace where it was found. Otherwise one command in an agent's sandbox would take
 * the outer jail from the cells outside it.
 */
export function subjectOf(program: string, { fault }: Pick<Verdict, "fault">): string {
  const where = fault ? [unlessSystemError(() => readlinkSync("/proc/self/ns/user"))] : [];
  const stats = statOf(program);
  return [BUILD_ID, program, stats?.ino, stats?.ctimeMs, process.getuid?.(), release(), ...where].join(" ");
}

export function storedVerdict(home: string, name: JailName, program: string): Verdict | undefined {
  try {
    const verdict: Verdict = JSON.parse(readFileSync(verdictFile(home, name), "utf8"));
    const isFresh = Math.abs(Date.now() - verdict.testedAt) < KEEP_MS[verdict.fault ? "failed" : "passed"];
    return isFresh && verdict.subject === subjectOf(program, verdict) ? verdict : undefined;
  } catch {
    return undefined;
  }
}
