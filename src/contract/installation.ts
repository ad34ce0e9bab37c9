import type { Scope } from "./scope.js";

/** What a set of ranges resolved to: npm's packages by their places under `node_modules`, and Python's by name. */
export type Pins = Record<string, Record<string, unknown>>;

/** The lock file's key for a set of ranges, such as `ms@^2, yaml@^2`. */
export function setName(dependencies: Record<string, string>): string {
  return Object.entries(dependencies)
    .map((pair) => pair.join("@"))
    .sort()
    .join(", ");
}

/** What Skillcell installed in a skill's folder, against which the folder is verified. */
export interface Installation {
  /** The name under which the skill is installed. */
  name: string;
  /** The skill's name in its source. */
  ownName: string;
  /**
   * The path under which the approval is stored: the skill's folder, or for a copy in the store, the folder that it
   * would have.
   */
  installPath: string;
  digest: string;
  signers: string[];
  /** For an adopted MCP server, the version of its package. Its generated manifest states none. */
  serverVersion?: string;
  /** Keyed by `setName`. */
  dependencies?: Record<string, Pins>;
  /** The digest that this home folder installed, if the lock file now names another, as after a `git pull`. */
  replacedDigest?: string;
  /** The publisher, if this home folder fetched this digest from them itself. An approval then holds for all their versions. */
  origin?: string;
  /** Where the skill was fetched from. This is set on the same condition as `origin`. */
  source?: string;
  /** How to refer to the skill in `skillcell approve`, if neither its name nor a path would work. */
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
  /** The share of calls that go to the canary, from 0 to 1. */
  share: number;
  /** How far the canary's error rate may exceed the installed version's, from 0 to 1. */
  margin: number;
  startedAt: number;
}
