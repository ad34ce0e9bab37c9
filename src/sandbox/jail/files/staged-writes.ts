import type { Stats } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Stage, StagedChange } from "../../../changes/stage.js";
import { worthListing } from "../../../changes/summary.js";
import type { SkillcellError } from "../../../contract/errors.js";
import type { EffectFacts } from "../../../contract/record.js";
import { listNames, mkdirSync, writeFileSync } from "../../../disk/any-name.js";
import { isInside, realPath, statOf, temporaryFolders } from "../../../disk/paths.js";
import { copyTree, lstatOf, moveTree, removeTree } from "../../../disk/transaction/entries.js";
import { isMasked, shownPath } from "../../../policy/file-access.js";
import type { Grant } from "../../../policy/grant.js";
import type { Mount } from "../backends/backend.js";
import type { ProvenJail } from "../backends/jails.js";
import type { MountPlan } from "./mount-plan.js";
import { namedPaths } from "./named-paths.js";
import { isUntouchedCopy, readUpper, sanitize, writeUpper } from "./overlay.js";
import { findPartialCopy } from "./partial-copies.js";
import type { Survey } from "./survey.js";

/** A file system on another machine may have a clock of its own. */
const CLOCK_SLACK_MS = 2000;

/**
 * The granted files, and paths yet to be made, that lie in a temporary folder which the jail does not show. The jail gets a
 * private folder in place of that one, so the program can make such a path a file or a folder, or rename another over it.
 */
export function looseTemporaries({ writable, shows }: MountPlan, workspace: string): string[] {
  const isTemporary = (path: string) =>
    !isInside(workspace, path) && temporaryFolders().some((folder) => isInside(folder, dirname(path)));
  return writable.filter((path) => isTemporary(path) && !shows(dirname(path)) && !statOf(path)?.isDirectory());
}

/**
 * A jail's `/tmp` is its own, so a write to a path there that the grant lacks would succeed and be lost. Each such path that
 * an input names becomes a link into the read-only root, where the write fails, and is reported as blocked.
 */
export function deadEnds({ mounts, shows }: MountPlan, input: unknown): Mount[] {
  const isFree = (path: string) => !mounts.some((mount) => isInside(path, mount.path) || isInside(mount.path, path));
  return namedPaths(input, "/", "whole")
    .filter(({ named }) => named.startsWith("/tmp/") && !shows(named) && isFree(named))
    .filter(({ named }) => statOf(dirname(named))?.isDirectory() && !statOf(named)?.isDirectory())
    .map(({ named }) => ({ path: named, access: "link", target: "/not-granted" }));
}

/** Sends one jail's writes to its call's stage: through an overlay for a folder, and through a copy for a file. */
export class StagedWrites {
  /** What a program left beside a loose path, under a name that starts like it, as `page-1.png` does with `page`. */
  readonly dropped: string[] = [];
  /** The topmost paths that the program changed. */
  readonly changed: string[] = [];
  readonly #stage: Stage;
  readonly #survey: Survey;
  readonly #collectors: ((bubblewrap: ProvenJail | undefined) => Promise<void> | void)[] = [];
  readonly #privateFolders = new Map<string, string>();
  readonly #names = new Map<string, Set<string>>();
  #startedMs = 0;

  constructor(stage: Stage, survey: Survey) {
    this.#stage = stage;
    this.#survey = survey;
  }

  /**
   * Returns the mounts, with those at `paths` redirected. `scratch` holds any upper folder that cannot be inside the
   * stage.
   */
  async redirect(plan: MountPlan, paths: string[], loose: string[], scratch: () => string): Promise<Mount[]> {
    const mounts = new Map(plan.mounts.map((mount) => [mount.path, mount]));
    for (const path of paths) {
      if (loose.includes(path)) mounts.delete(path);
      const mount = loose.includes(path) ? await this.#inPrivateFolder(path) : await this.#mountFor(path, scratch);
      mounts.set(mount.path, mount);
    }
    // The start time is read from a file, so that it uses the same clock as the file times that it is compared with.
    const marker = this.#stage.freePath();
    writeFileSync(marker, "");
    this.#startedMs = (lstatOf(marker) as Stats).ctimeMs;
    return [...mounts.values()];
  }

  /** Call this once the jail is gone. `bubblewrap` is absent if its program never started. */
  async collect(bubblewrap: ProvenJail | undefined): Promise<void> {
    for (const collect of this.#collectors.splice(0)) await collect(bubblewrap);
  }

  /** The refusal for a folder whose move stopped at a masked secret. `isSuspect` says which secrets may have stopped one. */
  partialCopy(grant: Grant, isSuspect: (secret: string) => boolean): SkillcellError | undefined {
    const masked = this.#survey.hidden.map(({ path }) => path).filter((path) => isMasked(grant, path));
    return masked.some(isSuspect) ? findPartialCopy(this.#stage, this.changed, masked, grant) : undefined;
  }

  async #mountFor(path: string, scratch: () => string): Promise<Mount> {
    const stage = this.#stage;
    const makeFolder = (folder: string): void => {
      if (stage.locate(folder) === folder || stage.lstatOf(folder)) return;
      makeFolder(dirname(folder));
      mkdirSync(stage.place(folder));
    };
    makeFolder(path);
    const staged = stage.locate(path) as string;
    if (staged !== path) {
      this.#collectors.push(() => void sanitize(stage, path, staged, lstatOf(staged) as Stats));
      return { path, access: "write", source: staged };
    }
    if (!lstatOf(path)?.isDirectory()) {
      const copy = stage.freePath();
      await copyTree(path, copy);
      this.#collectCopy(path, copy);
      return { path, access: "write", source: copy };
    }
    // An overlay's upper folder cannot lie within the folder that it covers.
    const upper = isInside(path, stage.folder) ? join(scratch(), `upper-${this.#collectors.length}`) : stage.freePath();
    await writeUpper(stage, path, upper);
    mkdirSync(`${upper}-work`);
    this.#collectors.push((bubblewrap) => this.#collectUpper(path, upper, bubblewrap));
    return { path, access: "overlay", upper, work: `${upper}-work` };
  }

  async #collectUpper(path: string, upper: string, bubblewrap: ProvenJail | undefined): Promise<void> {
    const stage = this.#stage;
    const own = isInside(stage.folder, upper) ? upper : stage.freePath();
    const onChange = this.#noteChange;
    // The kernel leaves a folder there that even its owner cannot read, which would trip a backup of the home folder.
    removeTree(`${upper}-work`);
    if (lstatOf(path)?.isDirectory())
      await readUpper(stage, path, upper, {
        bubblewrap,
        startedMs: this.#startedMs,
        modeAtStart: this.#modeAtStart,
        onChange,
      });
    else if (sanitize(stage, path, upper, lstatOf(upper) as Stats) && listNames(upper).length > 0) {
      stage.replaced.set(path, upper);
      onChange(path);
    }
    if (own === upper) return;
    await moveTree(upper, own);
    for (const [changed, at] of stage.replaced)
      if (at && isInside(upper, at)) stage.replaced.set(changed, own + at.slice(upper.length));
  }

  async #inPrivateFolder(path: string): Promise<Mount> {
    const stage = this.#stage;
    const folder = temporaryFolders().find((each) => isInside(each, dirname(path))) as string;
    const source = this.#privateFolders.get(folder) ?? stage.freePath();
    this.#privateFolders.set(folder, source);
    const copy = source + path.slice(folder.length);
    let parent = dirname(path);
    while (!statOf(parent)) parent = dirname(parent);
    mkdirSync(source + parent.slice(folder.length), { recursive: true });
    const current = stage.lstatOf(path) && stage.locate(path);
    if (current) await copyTree(current, copy);
    this.#collectors.push(() => {
      const isAbove = realPath(dirname(copy)) === dirname(copy) && lstatOf(dirname(copy))?.isDirectory();
      const beside = isAbove && !lstatOf(copy) ? listNames(dirname(copy)) : [];
      for (const name of beside) if (name.startsWith(basename(path))) this.dropped.push(join(dirname(path), name));
    });
    this.#collectCopy(path, copy);
    return { path: folder, access: "write", source };
  }

  #collectCopy(path: string, copy: string): void {
    const stage = this.#stage;
    const [original, copied] = [stage.lstatOf(path), lstatOf(copy)];
    this.#collectors.push(() => {
      // The program may have put a link on the way to the copy, which would lead us to a file of the user's.
      const stats = realPath(dirname(copy)) === dirname(copy) ? lstatOf(copy) : undefined;
      const lower = stage.locate(path) === path ? lstatOf(path) : undefined;
      const isUnwritten = stats?.ino === copied?.ino && stats?.ctimeMs === copied?.ctimeMs;
      if (isUnwritten || (stats && lower && isUntouchedCopy(path, lower, copy, stats))) return;
      if (stats && sanitize(stage, path, copy, stats)) stage.replaced.set(path, copy);
      else if (original && lstatOf(path)) stage.replaced.set(path, null);
      else stage.replaced.delete(path);
      if (lower && stats?.ino === copied?.ino) stage.inPlace.set(path, "certain");
      this.#noteChange(path);
    });
  }

  readonly #noteChange = (path: string, isNew = false): void => {
    this.changed.push(path);
    this.#stage.noteTree(path, this.#isStale, isNew ? new Map() : undefined);
  };

  /** What the program changed, as a dry run lists it. */
  effects(workspace: string): EffectFacts[] {
    const isOwn = ({ path }: StagedChange) => this.changed.some((each) => isInside(each, path));
    return worthListing(this.#stage.compare().changes.filter(isOwn)).map(({ path, after }) => ({
      type: !after ? "fs.remove" : after.kind === "folder" ? "fs.mkdir" : "fs.write",
      target: shownPath({ workspace }, path),
      bytes: after?.kind === "file" ? after.size : undefined,
    }));
  }

  /** Whether a path existed when the survey listed its folder. Returns undefined if the survey did not cover it. */
  #existed(path: string): boolean | undefined {
    const parent = dirname(path);
    const listed = this.#survey.folders.get(parent);
    if (!listed) return parent === path || this.#existed(parent) !== false ? undefined : false;
    const names = this.#names.get(parent) ?? new Set(listed.items().map(({ name }) => name));
    this.#names.set(parent, names);
    return names.has(basename(path));
  }

  readonly #modeAtStart = (folder: string): number | undefined => {
    const stats =
      this.#survey.folders.get(folder)?.stats ?? (this.#existed(folder) === false ? undefined : lstatOf(folder));
    return stats && stats.mode & 0o7777;
  };

  /** What a program read cannot be seen, so any change to a path since the jail started is a conflict. */
  readonly #isStale = (path: string, stats: Stats | undefined): boolean => {
    const existed = this.#existed(path);
    if (existed !== undefined && existed !== (stats !== undefined)) return !stats?.isDirectory();
    if (!stats || stats.isDirectory()) return false;
    // Moving a folder into place changes no time of the files in it.
    const parent = this.#survey.folders.get(dirname(path));
    if (parent && parent.stats.ino !== lstatOf(dirname(path))?.ino) return true;
    return stats.ctimeMs > this.#startedMs && stats.ctimeMs < Date.now() + CLOCK_SLACK_MS;
  };
}
