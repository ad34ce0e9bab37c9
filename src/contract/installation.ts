import type { Scope } from "./scope.js";

/** What a set of ranges resolved to: npm's packages by their places under `node_modules`, and Python's by name. */
export type Pins = Record<string, Record<string, unknown>>;

/** What a set of ranges is locked under, such as `ms@^2, yaml@^2`. */
export function setName(dependencies: Record<string, string>): string {
  return Object.entries(dependencies)
    .map((pair) => pair.join("@"))
    .sort()
    .join(", ");
}

/** What a skill's folder is meant to hold, where Skillcell filled it. */
export interface Installation {
  /** The name that it is called by. */
  name: string;
  /** The name that it had in its source. */
  ownName: string;
  /** The path that its approval is kept under: its folder, or the one that a copy in the store stands in for. */
  installPath: string;
  digest: string;
  signers: string[];
  /** By the name of each set. */
  dependencies?: Record<string, Pins>;
  /** Set where this home put another version there than the lock file now names, as after a pull. */
  replacedDigest?: string;
  /** Who published it, if this home fetched that digest from them itself. An approval holds for all of their versions. */
  origin?: string;
  /** Where it was fetched from, on the same condition. */
  source?: string;
  /** How to name it to `skillcell approve`, where neither a name nor a path would do. */
  reference?: string;
  canary?: Canary;
}

/** A copy in the store that is called as if it were installed. */
export interface StoredCopy extends Installation {
  path: string;
  scope: Scope;
}

/** A new version on trial beside the installed one. */
export interface Canary {
  copy: StoredCopy;
  version: string;
  /** The share of calls that it takes, from 0 to 1. */
  share: number;
  /** How far its rate of errors may pass the installed version's, from 0 to 1. */
  margin: number;
  startedAt: number;
}
