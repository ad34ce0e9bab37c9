import { randomUUID } from "node:crypto";
import { constants, createReadStream, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { isSecretVersion } from "../changes/secret-content.js";
import type { Stage, StagedChange } from "../changes/stage.js";
import { messageOf } from "../contract/errors.js";
import { MAX_FILES, type WrittenFile } from "../contract/files.js";
import { formatSize, KB } from "../contract/units.js";
import { openRegular } from "../disk/files.js";
import { isInside, realPath } from "../disk/paths.js";
import { listTree, removeTree } from "../disk/transaction/entries.js";
import { shownPath } from "../policy/file-access.js";
import { holdsSecrets } from "../policy/secret-links.js";
import { looksSecret } from "../policy/sensitive-paths.js";
import type { OwnContent, Replacement } from "./earlier-content.js";
import { type Chunks, claimFolder, ownerFile, uploadsFolder, writeChunks } from "./folders.js";
import type { FileLimits } from "./limits.js";
import { mediaTypeOf } from "./media-types.js";
import { folderOfRun, readIndex, type StoredFile, writeIndex } from "./store.js";

/** A hidden value may straddle two chunks, so each search includes this much of the chunk before. */
const OVERLAP_BYTES = 16 * KB;
const MAY_HOLD_SECRETS = "it may hold secrets";

export interface OutputContext {
  home: string;
  workspace: string;
  cwd: string;
  run: string;
  caller: string;
  limits: FileLimits;
  ownContent: OwnContent;
  redactor: { readonly isIdle: boolean; holds(data: Uint8Array): boolean };
}

/** Who wrote some files. */
export type Writer = Pick<StoredFile, "skill" | "needsNaming">;

/** A file's copy, or the reason why it has none. */
type Outcome = StoredFile | { path: string; reason: string };

const isStored = (outcome: Outcome): outcome is StoredFile => "copy" in outcome;

/** Every text in a value that is short enough to be a path. */
function textsIn(value: unknown, found = new Set<string>()): Set<string> {
  if (typeof value === "string" && value.length <= 4096) found.add(value);
  else if (value instanceof Object) for (const each of Object.values(value)) textsIn(each, found);
  return found;
}

/** Collects copies of the files that an outermost call and the calls under it write. */
export class Outputs {
  readonly #context: OutputContext;
  readonly #folder: string;
  /** By the path that a result shows. */
  readonly #landed = new Map<string, Outcome>();
  /** The size of each copy on disk, whether or not its file has landed. */
  readonly #copies = new Map<string, number>();
  /** The files that a program wrote over someone else's. It may have read those first. */
  readonly #doubtful = new Set<string>();
  #bytes = 0;
  #isClaimed = false;

  /** A run that continues after a wait starts from the files that it had by then. */
  constructor(context: OutputContext, isContinued: boolean) {
    this.#context = context;
    this.#folder = folderOfRun(context.home, context.run);
    for (const file of (isContinued && readIndex(this.#folder)?.files) || []) {
      this.#landed.set(file.path, file);
      this.#copies.set(file.copy, file.size);
      this.#bytes += file.size;
    }
  }

  /**
   * Copies the files of a stage, which no other call can change. Returns the function to call with the changes that landed, or
   * with none if the commit failed.
   */
  async copyStaged(stage: Stage, writer: Writer): Promise<(landed: StagedChange[]) => void> {
    const copies = new Map<string, Outcome>();
    for (const [top, staged] of stage.replaced) {
      for (const [rest, stats] of staged ? listTree(staged) : []) {
        const path = top + rest;
        const versions = { oldAt: path, newAt: staged + rest, wasRead: stage.wasRead.get(path) };
        if (stats.isFile()) copies.set(path, await this.#copy(path, versions, stats.size, writer));
      }
    }
    return (landed) => {
      for (const { path } of landed) {
        this.#set(this.#shown(path), copies.get(path));
        copies.delete(path);
      }
      for (const unused of copies.values()) this.#drop(unused);
    };
  }

  /** Copies files that a program has written in place. With a `reason`, they are only counted as left out. */
  async copyDirect(changes: StagedChange[], writer: Writer, reason?: string): Promise<void> {
    for (const { path, after, oldAt } of changes) {
      const [shown, versions] = [this.#shown(path), { oldAt, newAt: path }];
      if (after?.kind !== "file") this.#set(shown, undefined);
      else this.#set(shown, reason ? { path: shown, reason } : await this.#copy(path, versions, after.size, writer));
    }
  }

  /** Takes in a file that a worker's skill wrote. `read` is called only if there is room for it. */
  async receive(file: WrittenFile, read: (store: (chunks: Chunks) => Promise<void>) => Promise<void>): Promise<void> {
    const { path, size, skill } = file;
    const outcome = await this.#store(path, size, { skill }, read);
    const isDamaged = isStored(outcome) && outcome.sha256 !== file.sha256;
    if (isDamaged) this.#drop(outcome);
    this.#set(path, isDamaged ? { path, reason: "it was damaged on its way from the worker" } : outcome);
  }

  /**
   * Stores the list, and returns the files that the result may show. A file that `mayHave` refuses, or that `needsNaming`, is
   * shown only if the output names it. `leftOut` has the other files that the caller would have got, with the reasons.
   */
  finish(
    input: unknown,
    output: unknown,
    mayHave: (skill: string) => boolean,
  ): { files: WrittenFile[]; leftOut: { path: string; reason: string }[] } {
    const { workspace, cwd, caller, limits, ownContent } = this.#context;
    let named: Set<string> | undefined;
    function isNamed(path: string): boolean {
      named ??= new Set(Array.from(textsIn(output), (text) => resolve(cwd, text)));
      return named.has(resolve(workspace, path));
    }
    const asked = this.#doubtful.size > 0 ? Array.from(textsIn(input), (text) => resolve(cwd, text)) : [];
    for (const path of this.#doubtful) {
      const outcome = this.#landed.get(path);
      if (!outcome || !isStored(outcome)) continue;
      if (isNamed(path) || asked.includes(resolve(workspace, path))) ownContent.add(caller, outcome.sha256);
      else
        this.#set(path, {
          path,
          reason: "it replaces someone else's file, and neither the input nor the output names it",
        });
    }
    const outcomes = [...this.#landed.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
    const files = outcomes
      .filter(isStored)
      .map((file) => ({ ...file, isOffered: (!file.needsNaming && mayHave(file.skill)) || isNamed(file.path) }));
    if (files.length > 0) {
      writeIndex(this.#folder, { caller, storedAt: Date.now(), expiresAt: Date.now() + limits.keep, files });
      rmSync(ownerFile(this.#folder), { force: true });
    } else this.discard();
    return {
      files: files.filter(({ isOffered }) => isOffered),
      leftOut: outcomes.flatMap((each) => (isStored(each) ? [] : [each])),
    };
  }

  get size(): number {
    return this.#bytes;
  }

  discard(): void {
    removeTree(this.#folder);
  }

  #shown(path: string): string {
    return shownPath(this.#context, path);
  }

  #set(path: string, outcome: Outcome | undefined): void {
    const earlier = this.#landed.get(path);
    if (earlier) this.#drop(earlier);
    if (outcome) this.#landed.set(path, outcome);
    else this.#landed.delete(path);
  }

  #drop(outcome: Outcome | { copy: string }): void {
    if (!("copy" in outcome)) return;
    this.#bytes -= this.#copies.get(outcome.copy) ?? 0;
    this.#copies.delete(outcome.copy);
    rmSync(join(this.#folder, outcome.copy), { force: true });
  }

  async #copy(path: string, versions: Replacement, size: number, writer: Writer): Promise<Outcome> {
    const { home, workspace, caller, ownContent } = this.#context;
    const isShared = caller !== "" && !isInside(realPath(uploadsFolder(home)), path);
    const outcome = await this.#store(this.#shown(path), size, writer, async (store) => {
      const isSecret = isSecretVersion(workspace, { path }, versions.newAt) || holdsSecrets(workspace, path);
      if (isSecret) throw new Error(MAY_HOLD_SECRETS);
      const mixing = isShared ? await ownContent.mixingOf(caller, path, versions) : undefined;
      if (mixing === "certain") throw new Error("it keeps earlier content, which may be someone else's");
      if (mixing) this.#doubtful.add(this.#shown(path));
      const stream = createReadStream("", {
        fd: openRegular(versions.newAt, constants.O_NOFOLLOW).fd,
        highWaterMark: 256 * KB,
      });
      await store(stream).finally(() => stream.destroy());
    });
    if (isShared && isStored(outcome) && !this.#doubtful.has(outcome.path)) ownContent.add(caller, outcome.sha256);
    return outcome;
  }

  /** Never rejects. The call has done its work by now, and a missing copy must not turn that into a failure. */
  async #store(
    path: string,
    size: number,
    writer: Writer,
    read: (store: (chunks: Chunks) => Promise<void>) => Promise<void>,
  ): Promise<Outcome> {
    const reason = this.#refusal(path, size);
    if (reason) return { path, reason };
    const copy = randomUUID();
    this.#copies.set(copy, size);
    this.#bytes += size;
    let outcome: Outcome = { path, reason: "it did not arrive" };
    try {
      if (!this.#isClaimed) claimFolder(this.#folder);
      this.#isClaimed = true;
      await read(async (chunks) => {
        const written = await writeChunks(join(this.#folder, copy), chunks, this.#checker(size));
        outcome = { path, mediaType: mediaTypeOf(path), ...written, ...writer, copy };
      });
    } catch (error) {
      outcome = { path, reason: messageOf(error).replace(/\.$/, "") };
    }
    if (!isStored(outcome) && this.#isClaimed) this.#drop({ copy });
    return outcome;
  }

  #refusal(path: string, size: number): string | undefined {
    const { maxSize } = this.#context.limits;
    if (looksSecret(path)) return MAY_HOLD_SECRETS;
    if (this.#copies.size >= MAX_FILES) return `a call gets at most ${MAX_FILES} files back`;
    return this.#bytes + size > maxSize ? `\`files.maxSize\` allows a call ${formatSize(maxSize)}` : undefined;
  }

  /** Returns a check for each chunk of one file. */
  #checker(size: number): (chunk: Uint8Array) => void {
    const { redactor } = this.#context;
    let [left, tail] = [size, Buffer.alloc(0)];
    return (chunk) => {
      left -= chunk.length;
      if (left < 0) throw new Error("it grew while it was copied");
      if (redactor.isIdle) return;
      const window = Buffer.concat([tail, chunk]);
      if (redactor.holds(window)) throw new Error("it holds a granted variable or a secret");
      tail = window.subarray(-OVERLAP_BYTES);
    };
  }
}
