import type { CallChanges } from "../../changes/call-changes.js";
import type { Cancellation } from "../../contract/cancellation.js";
import type { Limits } from "../../contract/limits.js";
import type { Refusal } from "../../contract/result.js";
import type { ContentCache } from "../../disk/content-cache.js";
import type { Grant } from "../../policy/grant.js";
import type { ProvenJail } from "./backends/jails.js";
import type { BaseMounts } from "./files/mount-plan.js";
import type { Installed } from "./files/programs.js";
import type { ProgramStreams } from "./jail.js";

/** A program to run under a grant. */
export interface ProgramRequest {
  jail: ProvenJail;
  grant: Grant;
  limits: Limits;
  /** Set in a dry run. The program sees its own writes, and none of them lands. */
  discardsWrites: boolean;
  command: string[];
  cwd?: string;
  env: Record<string, string>;
  programs: Installed[];
  baseMounts: BaseMounts;
  /** Keeps the listings of a large workspace between commands. */
  cache?: ContentCache;
  /** Set for a program that stays from call to call. An overlay would not show it later changes, so it writes directly. */
  isWarm?: boolean;
  /** Set for a program that runs with no grant, only to query a skill. */
  isProbe?: boolean;
  /** Set where the command's words are a shell line or code, with paths anywhere in them. */
  namesInText?: boolean;
  /** Set where `env` is complete, and a manifest's defaults are not wanted. */
  hasOwnEnvironment?: boolean;
  /** Set where the program's standard streams are kept apart from the jail's own. */
  streams?: ProgramStreams;
}

/** What a jail needs of the call that it serves. A probe has no changes, since it has no grant. */
export interface ServedCall {
  cancellation: Cancellation;
  changes?(): CallChanges;
  /**
   * Collects the paths that the jail hid from the program. Absent for a remote caller, who must not learn which paths
   * exist.
   */
  blocked?: { input: unknown; refuse(refusal: Refusal): void };
  /** Puts the call on record. It runs while the jail is being built, and no program starts if it throws. */
  beforeProgram?(): void;
}
