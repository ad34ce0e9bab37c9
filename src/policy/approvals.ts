import { readFileSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { SkillcellError } from "../contract/errors.js";
import { isFilePermission, type Permission } from "../contract/permission.js";
import { homeError, reasonOf, sha256, writeAtomically } from "../disk/files.js";
import type { Fingerprints } from "../disk/fingerprints.js";
import type { PermissionRequest } from "./permission-requests.js";

const FORMAT_VERSION = 1;

/** What the user approved and denied for one skill in one workspace. */
export interface Approval {
  /** The permission requests of the skill and then of each skill that it can reach. `asks` is the stored key. */
  asks: PermissionRequest[];
  allow: Permission[];
  /** Denials still apply after the skill changes. */
  deny: Permission[];
  unsandboxed: boolean;
  /** Set by `approve --writes`, and decides in place of the manifest's `writes`. */
  writes?: "staged" | "direct";
  approvedAt: string;
}

type Recorder = (skillPath: string, approval: Approval | undefined, isEverywhere: boolean) => void;

/** One file for each approval, so that two commands at once cannot lose each other's. */
export class Approvals {
  readonly #home: string;
  readonly #workspace: string;

  readonly #record: Recorder;

  /** `record` is called before an approval is stored, and after one is revoked. */
  constructor(home: string, workspace: string, record: Recorder) {
    this.#record = record;
    this.#home = home;
    this.#workspace = workspace;
  }

  #file(skillPath: string, isEverywhere: boolean): string {
    const key = [skillPath, isEverywhere ? "*" : this.#workspace];
    return join(this.#home, "approvals", `${sha256(JSON.stringify(key))}.json`);
  }

  /** An installed skill may also be approved for every workspace. This workspace's `allow` and `deny` then still apply. */
  get(skillPath: string, fingerprints: Fingerprints, isInstalled = false): Approval | undefined {
    const here = this.#read(this.#file(skillPath, false), fingerprints);
    const everywhere = isInstalled ? this.#read(this.#file(skillPath, true), fingerprints) : undefined;
    if (!everywhere) return here;
    // Links are not followed, so a link in a workspace cannot widen what was approved.
    const placed = (each: Permission) =>
      isFilePermission(each) ? { ...each, target: resolve(this.#workspace, each.target ?? ".") } : each;
    const asks = everywhere.asks.map((request) => ({ ...request, permissions: request.permissions.map(placed) }));
    return { ...(here ?? everywhere), asks: [...(here?.asks ?? []), ...asks] };
  }

  /** The approval for every workspace as it is stored, with paths that start at any workspace. */
  everywhere(skillPath: string, fingerprints: Fingerprints): Approval | undefined {
    return this.#read(this.#file(skillPath, true), fingerprints);
  }

  /** An unreadable approval may hold denials, so it is an error and never counts as absent. */
  #read(file: string, fingerprints: Fingerprints): Approval | undefined {
    if (!fingerprints.add(file)) return undefined;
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

  /** Records an approval in history, and returns its file and text, for an install to write with its other changes. */
  prepare(skillPath: string, approval: Approval, isEverywhere: boolean): { path: string; text: string } {
    this.#record(skillPath, approval, isEverywhere);
    const stored = { version: FORMAT_VERSION, ...approval, workspace: isEverywhere ? "*" : this.#workspace };
    return { path: this.#file(skillPath, isEverywhere), text: `${JSON.stringify(stored, null, 2)}\n` };
  }

  /** The files that may hold a skill's approval here. */
  files(skillPath: string): string[] {
    return [this.#file(skillPath, false), this.#file(skillPath, true)];
  }

  set(skillPath: string, approval: Approval): void {
    const { path, text } = this.prepare(skillPath, approval, false);
    writeAtomically(path, text);
  }

  /** Records the revocation of an approval whose files an install has already deleted. */
  noteRevoked(skillPath: string): void {
    this.#record(skillPath, undefined, false);
  }

  /** Deletes a skill's approvals, for this workspace and for all. Returns whether there were any. */
  revoke(skillPath: string): boolean {
    const removed = this.files(skillPath).filter((file) => {
      try {
        rmSync(file);
        return true;
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code === "ENOENT") return false;
        throw homeError(file, error);
      }
    });
    if (removed.length > 0) this.noteRevoked(skillPath);
    return removed.length > 0;
  }
}
