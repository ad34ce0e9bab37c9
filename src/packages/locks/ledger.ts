import type { Canary } from "../../contract/installation.js";
import type { Locked } from "./lock-file.js";
import type { Place } from "./places.js";
import { formatRecord, readRecord } from "./records.js";

/** What this home put in one folder. */
export interface Installed {
  entry: Locked;
  /** Who published it, if this home fetched that digest from them itself. */
  origin?: string;
  /** The versions that it replaced, the latest first. */
  history: Locked[];
  canary?: Canary & { entry: Locked };
}

export type Ledger = Map<string, Installed>;

export function readLedger({ ledger }: Place): Ledger {
  const hint = "Delete that file, and run `skillcell install`.";
  return new Map(readRecord<{ skills: [string, Installed][] }>(ledger, hint)?.skills);
}

export function formatLedger({ root }: Place, ledger: Ledger): string {
  return formatRecord({ root, skills: [...ledger] });
}
