import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { SkillcellError } from "../contract/errors.js";
import type { Permission } from "../contract/permission.js";
import { homeError, reasonOf, sha256, writeAtomically } from "../disk/files.js";
import type { Stamps } from "../disk/stamps.js";
import type { Ask } from "./asks.js";

const FORMAT_VERSION = 1;

/** What the user said of one skill in one workspace. */
export interface Approval {
  /** The skill itself, then each skill that it can reach. */
  asks: Ask[];
  allow: Permission[];
  /** These outlast a change to the skill. */
  deny: Permission[];
  unsandboxed: boolean;
  approvedAt: string;
}

/** One file for each approval, so that two commands at once cannot lose each other's. */
export class Approvals {
  readonly #home: string;
  readonly #workspace: string;

  readonly #record: (skillPath: string, approval: Approval | undefined) => void;

  /** `record` is told before an approval is given, and after one is taken back. */
  constructor(home: string, workspace: string, record: (skillPath: string, approval: Approval | undefined) => void) {
    this.#record = record;
    this.#home = home;
    this.#workspace = workspace;
  }

  #file(skillPath: string): string {
    return join(this.#home, "approvals", `${sha256(JSON.stringify([skillPath, this.#workspace]))}.json`);
  }

  /** An unreadable approval may hold denials, so it is an error and never counts as absent. */
  get(skillPath: string, stamps: Stamps): Approval | undefined {
    const file = this.#file(skillPath);
    if (!stamps.add(file)) return undefined;
    let stored: Approval & { version: number };
    try {
      stored = JSON.parse(readFileSync(file, "utf8"));
      const isWhole =
        [stored.asks, stored.allow, stored.deny].every(Array.isArray) && stored.version === FORMAT_VERSION;
      if (!isWhole && !(stored.version > FORMAT_VERSION)) throw new Error("a part of it is missing");
    } catch (error) {
      throw new SkillcellError("invalid_config", `Cannot read the approval \`${file}\`: ${reasonOf(error)}.`, {
        hint: "Delete that file, and approve the skill again.",
      });
    }
    if (stored.version === FORMAT_VERSION) return stored;
    throw new SkillcellError("incompatible", `A newer Skillcell wrote the approval \`${file}\`.`, {
      hint: "Upgrade Skillcell.",
    });
  }

  set(skillPath: string, approval: Approval): void {
    this.#record(skillPath, approval);
    const stored = { version: FORMAT_VERSION, workspace: this.#workspace, ...approval };
    writeAtomically(this.#file(skillPath), `${JSON.stringify(stored, null, 2)}\n`);
  }

  /** Whether there was one. */
  revoke(skillPath: string): boolean {
    try {
      rmSync(this.#file(skillPath));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "ENOENT") return false;
      throw homeError(this.#file(skillPath), error);
    }
    this.#record(skillPath, undefined);
    return true;
  }
}
