import { SkillcellError } from "../contract/errors.js";
import type { EffectTrail } from "../contract/record.js";
import { isInside } from "../disk/paths.js";
import { removeTree } from "../disk/transaction/entries.js";
import type { Config } from "../policy/config.js";
import { checkGranted, shownPath } from "../policy/file-access.js";
import type { Grant } from "../policy/grant.js";
import { ProtectedPaths } from "../policy/protected-paths.js";
import { type Author, makeSetFolder, retentionOf, storeSet, sweepSets } from "./change-sets.js";
import { commitStage } from "./commit.js";
import { Stage, type StagedChange } from "./stage.js";
import { filesInWords, listChanges, namesInWords } from "./summary.js";

/*
 * A call's writes go to a `Stage`, apart from the user's files. When the call succeeds, `CallChanges` checks them and
 * `commit.ts` lands them in one transaction. Otherwise they are held. Either way they are stored as a change set
 * (`change-sets.ts`), which `diff.ts` shows and `undo-and-apply.ts` reverses or lands.
 */

/** What a call's changes need to know of the call. */
export interface ChangeContext {
  home: string;
  author(): Author;
  trail: EffectTrail;
  /** The call's input, whose paths are backed up before a program writes directly. */
  input: unknown;
  /** Whether `writes: direct` holds for the call. */
  isDirect: boolean;
  /** Whether a program that writes directly waits for other calls that name the same files. */
  locksFiles(): boolean;
}

interface ChangeScope {
  changes: ChangeContext;
  grant: Grant;
  config: Config;
  isDryRun: boolean;
  isMocked: boolean;
}

/** Tracks what a jail that cannot stage has written. */
interface DirectWriter {
  end(changes: CallChanges, hasFailed: boolean): Promise<void>;
}

/**
 * All that one call changes in files, from a cell or from jails, until it lands or is held.
 * Cells and overlays add to `stage`. A jail that cannot stage has written already, and `direct` tracks what it did.
 */
export class CallChanges {
  readonly stage: Stage;
  readonly direct: DirectWriter[] = [];
  readonly context: ChangeContext;
  readonly #scope: ChangeScope;

  constructor(scope: ChangeScope) {
    this.#scope = scope;
    this.context = scope.changes;
    this.stage = new Stage(this.makeFolder);
  }

  readonly makeFolder = (): string => makeSetFolder(this.context.home, this.context.author().runs[0] ?? "");

  /** Lands the call's changes. If this throws, call `hold`. */
  async land(): Promise<void> {
    try {
      await this.landStaged();
    } catch (error) {
      // The program finished, so its direct writes are whole. Restoring them could take back an edit of the user's.
      if (error instanceof SkillcellError && error.code === "confirmation_required") await this.#endDirect(false);
      throw error;
    }
    await this.#endDirect(false);
  }

  /** Lands what is staged so far, or throws why it cannot land. */
  async landStaged(): Promise<void> {
    const { stage, context } = this;
    if (stage.isEmpty || this.#scope.isDryRun) return;
    let [landed, size]: [StagedChange[], number] = [[], 0];
    const guarded = new ProtectedPaths(this.#scope.grant);
    await commitStage(context.home, stage, { folders: [stage.folder], state: "landed" }, ({ changes, conflicts }) => {
      this.#check(changes, guarded);
      if (conflicts.length > 0) throw this.#conflict(conflicts);
      if (stage.inUse.size > 0) throw this.#inUse([...stage.inUse]);
      size = storeSet(stage.folder, context.author(), changes, stage, true);
      landed = changes;
    });
    context.trail.addChanges("changes", listChanges(this.#scope.grant.workspace, landed));
    this.stored(stage.restart(), size);
  }

  /** Stores what did not land, for `runs diff` and `runs apply`. Returns the error with a hint about those commands. */
  async hold(error: unknown): Promise<unknown> {
    const { stage, context } = this;
    await this.#endDirect(true);
    if (stage.isEmpty || this.#scope.isDryRun) return error;
    stage.mergeFolders();
    const { changes } = stage.compare();
    const author = context.author();
    const size = storeSet(stage.folder, author, changes, stage, false);
    const held = listChanges(author.workspace, changes);
    context.trail.addChanges("held", held);
    this.stored(stage.restart(), size);
    if (!(error instanceof SkillcellError) || this.#scope.isMocked) return error;
    const run = author.runs.at(-1);
    const how = `Its changes to ${filesInWords(held.length)} are held: \`skillcell runs diff ${run}\` shows them, and \`skillcell runs apply ${run}\` lands them.`;
    const details = { ...error.details, held: run };
    return new SkillcellError(error.code, error.message, { ...error, hint: `${error.hint} ${how}`.trim(), details });
  }

  /**
   * Finishes a stored set, and prunes old ones if that is due. A test's sets are deleted at once, since its workspace
   * is temporary.
   */
  stored(folder: string, size: number): void {
    if (this.#scope.isMocked) removeTree(folder);
    else sweepSets(this.context.home, retentionOf(this.#scope.config), folder, size);
  }

  /** Removes whatever is still staged, such as a dry run's changes. */
  discard(): void {
    if (this.stage.hasFolder) removeTree(this.stage.restart());
  }

  async #endDirect(hasFailed: boolean): Promise<void> {
    for (const writes of this.direct.splice(0)) await writes.end(this, hasFailed);
  }

  #check(changes: StagedChange[], guarded: ProtectedPaths): void {
    const { grant } = this.#scope;
    for (const { path, before, after } of changes) {
      const isOnTheWay =
        !before && after?.kind === "folder" && grant.permissions.some(({ target = "" }) => isInside(path, target));
      if (!isOnTheWay) checkGranted(grant, "fs-write", path, `write \`${path}\``);
    }
    const refused = changes.filter(({ path, after }) => (after ? guarded.hasNew(path, after.kind) : guarded.has(path)));
    if (refused.length === 0) return;
    const paths = listChanges(grant.workspace, refused).map(({ path }) => path);
    throw new SkillcellError(
      "confirmation_required",
      `The skill would change ${namesInWords(paths)}, which only a person may let it do. Git, an agent, an editor or Skillcell runs what is there.`,
      { details: { paths: paths.slice(0, 100) } },
    );
  }

  #inUse(files: string[]): SkillcellError {
    const paths = files.map((path) => shownPath(this.#scope.grant, path));
    return new SkillcellError("conflict", `Another program has ${namesInWords(paths)} open for writing.`, {
      hint: "Close that program, or let the skill write in place with `skillcell approve <skill> --writes direct`.",
      retryable: true,
      details: { paths: paths.slice(0, 100) },
    });
  }

  #conflict(conflicts: string[]): SkillcellError {
    const paths = [...new Set(conflicts)].map((path) => shownPath(this.#scope.grant, path));
    return new SkillcellError("conflict", `Something else changed ${namesInWords(paths)} while the skill ran.`, {
      hint: "Run it again.",
      retryable: true,
      details: { paths: paths.slice(0, 100) },
    });
  }
}
