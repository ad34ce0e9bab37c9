import type { Failure } from "./errors.js";
import type { OutputFile } from "./files.js";

export interface RunInfo {
  id: string;
  traceId: string;
  skill: string;
  version: string;
  durationMs: number;
  cpuMs: number;
  /** Memory above what the idle sandbox uses. */
  peakMemoryKb: number;
  /** Present when the output came from the skill's `cache`. */
  cached?: true;
  /** Present when a program ran with no jail. */
  unsandboxed?: true;
  /** Present when a dry run gave the skill made-up answers. */
  simulated?: true;
  /** Present when the call met a new copy of a program that holds state. It says why the earlier one ended. */
  restarted?: string;
  /** The attempts of this call and its nested calls that were refused, and that a permission would allow. */
  refused?: (Refusal & { skill: string })[];
}

/** A run that has used nothing, and whose skill is not yet resolved. */
export function blankRun(id: string, skill: string, traceId = ""): RunInfo {
  return { id, traceId, skill, version: "", durationMs: 0, cpuMs: 0, peakMemoryKb: 0 };
}

/** Something that a call does to the world, such as `{ type: "fs.write", target: "out.txt", bytes: 5 }`. */
export interface Effect {
  skill: string;
  type: string;
  target: string;
  [detail: string]: unknown;
}

export type Result<Output = unknown> = ({ ok: true; output: Output } | { ok: false; error: Failure }) & {
  run: RunInfo;
  /** In a dry run, what the call would have done. */
  effects?: Effect[];
  /** The files that the call wrote, if any. */
  files?: OutputFile[];
  /** How many more it wrote that cannot be fetched. Its log says why. */
  filesLeftOut?: number;
};

/** Something that a call tried, and had no permission for. */
export interface Refusal {
  /** The permission that would allow it. */
  permission: string;
  /** In words that follow "may not", such as "connect to `https://example.com`". */
  attempt: string;
}

export const LOG_LEVELS = ["debug", "info", "warn", "error"] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

export interface LogEntry {
  skill: string;
  level: LogLevel;
  message: string;
  data?: unknown;
}

export interface Progress {
  skill: string;
  done: number;
  total?: number;
  message?: string;
}

/** What a sandbox has used so far. It is filled in as the call runs, so a failure has its figures too. */
export type Usage = Pick<RunInfo, "cpuMs" | "peakMemoryKb">;

/** A call that waits for a person to confirm it. */
export interface Confirmation {
  skill: string;
  input: unknown;
  /** What the skill could do, in plain words. */
  abilities: string[];
}
