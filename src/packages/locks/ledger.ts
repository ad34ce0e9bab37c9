import type { Canary } from "../../contract/installation.js";
import type { InstallLayout } from "./layout.js";
import type { LockEntry } from "./lock-file.js";
import { formatRecord, readRecord } from "./records.js";

/** What this home put in one folder. */
export interface LedgerEntry {
  entry: LockEntry;
  /** Who published it, if this home fetched that digest from them itself. */
  origin?: string;
  /** The versions that it replaced, the latest first. */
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
