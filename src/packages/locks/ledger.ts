import type { Canary } from "../../contract/installation.js";
import type { InstallLayout } from "./layout.js";
import type { LockEntry } from "./lock-file.js";
import { formatRecord, readRecord } from "./records.js";

/*
 * The ledger is this home's private record of what it installed in one scope. The lock file is shared with a project,
 * and anyone can edit it, so only the ledger is trusted to say where a skill came from.
 */

/** One installed skill, under the name of its folder. */
export interface LedgerEntry {
  entry: LockEntry;
  /** A hash of the publisher. It is set only if this home itself fetched this digest from that publisher. */
  origin?: string;
  /** Earlier versions for `rollback`, the latest first. */
  history: LockEntry[];
  canary?: Canary & { entry: LockEntry };
}

export type Ledger = Map<string, LedgerEntry>;

export function readLedger({ ledger }: InstallLayout): Ledger {
  const hint = "Delete that file, and run `skillcell install`.";
  return new Map(readRecord<{ skills: [string, LedgerEntry][] }>(ledger, hint)?.skills);
}

export function formatLedger({ root }: InstallLayout, ledger: Ledger): string {
  return formatRecord({ root, skills: [...ledger] });
}
