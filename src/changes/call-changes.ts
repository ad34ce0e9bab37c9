import { messageOf, SkillcellError } from "../contract/errors.js";
import type { EffectTrail } from "../contract/record.js";
import { isInside } from "../disk/paths.js";
import { removeTree } from "../disk/transaction/entries.js";
import type { Config } from "../policy/config.js";
import { checkGranted, shownPath } from "../policy/file-access.js";
import { type Grant, targetsOf } from "../policy/grant.js";
import { ProtectedPaths } from "../policy/protected-paths.js";
import {
  type Author,
  encryptSecrets,
  makeSetFolder,
  retentionOf,
  storeCopies,
  storeSet,
  sweepSets,
} from "./change-sets.js";
import { betweenCommits, commitStage, inUseError } from "./commit.js";
import { stageHardLinks } from "./hard-links.js";
import { type Notices, overwrittenAmong, prepareNotices, readNotices } from "./overwrites.js";
import { Stage, type StagedChange } from "./stage.js";
import { filesInWords, listChanges, namesInWords } from "./summary.js";
import { rivalsOf, type Ticket, waitToWrite, watchWait } from "./writer-queue.js";

/*
 * A call's writes go to a `Stage`, apart from the user's files. When the call succeeds, `CallChanges` checks them and
 * `commit.ts` lands them in one transaction. Otherwise they are held. Either way they are stored as a change set
 * (`change-sets.ts`), which `diff.ts` shows and `undo-and-apply.ts` reverses or lands.
 *
 * A program that cannot stage first waits in `writer-queue.ts`.
 */

const IN_PLACE_HINT = " A jail can instead write in place, after `skillcell approve <skill> --writes direct`.";

/** What a call's changes need to know of the call. */
export interface ChangeContext {
  home: string;
  author(): Author;
  skill: string;
  /** Whether the call came over a network, so that it may not learn which other calls run here. */
  isRemote: boolean;
  trail: EffectTrail;
  /** The call's input, whose paths are backed up before a program writes directly. */
  input: unknown;
  /** Whether `writes: direct` holds for the call. */
  isDirect: boolean;
  /** Whether the call is an `exec`. */
  isCommand: boolean;
  /** Whether a program that writes directly waits for other calls that name the same files. */
  locksFiles(): boolean;
  /** Whether the skill has read a secret file, or may have. */
  knowsSecrets(): boolean;
  /** What the skills that called this one have staged. */
  stagesAbove(): Stage[];
  /** Returns `undefined` if the call's result lists no files. */
  keeper(): OutputKeeper | undefined;
}

/** Takes copies of the files that a call writes, for its result. */
export interface OutputKeeper {
  /** Returns the function to call with the changes that then landed. */
  copyStaged(stage: Stage): Promise<(landed: StagedChange[]) => void>;
  /** `named` are changes to paths that the call named, and `others` are the rest that were seen while its program ran. */
  copyDirect(named: StagedChange[], others: StagedChange[]): Promise<void>;
}

interface ChangeScope {
  changes: ChangeContext;
  grant: Grant;
  config: Config;
  limits: { timeout: number };
  isDryRun: boolean;
  isMocked: boolean;
  log(entry: { level: "warn"; message: string }): void;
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
  /** Set if what is staged is known to be incomplete. It is then held, with this error. */
  refusal: SkillcellError | undefined;
  /** The call's place among those that write directly, once it may write. */
  ticket: Ticket | undefined;
  /** What other calls changed while this one wrote directly. Known once the call has ended. */
  notices: Notices = { intact: [], overwritten: [] };
  readonly #scope: ChangeScope;
  #waiting: Promise<boolean> | undefined;
  /** The jail that writes directly for this call. Its other calls are no rivals. */
  #jail: string | undefined;

  constructor(scope: ChangeScope) {
    this.#scope = scope;
    this.context = scope.changes;
    this.stage = new Stage(this.makeFolder);
  }

  readonly makeFolder = (): string => makeSetFolder(this.context.home, this.context.author().runs[0] ?? "");

  /** Waits until a program of this call may write directly. Returns whether another call came first. */
  waitToWrite(jail: string, signal: AbortSignal): Promise<boolean> {
    const { home, author, skill, isCommand, isDirect, isRemote } = this.context;
    const { grant, limits } = this.#scope;
    this.#jail = jail;
    if (isDirect) return Promise.resolve(false);
    const writer = { runs: author().runs, roots: targetsOf(grant, "fs-write"), skill, isCommand, jail };
    const onBlocked = watchWait(limits.timeout, isRemote, this.warn);
    this.#waiting ??= waitToWrite(home, writer, signal, onBlocked).then((ticket) => {
      this.ticket = ticket;
      return ticket.hasWaited;
    });
    return this.#waiting;
  }

  /** Lands the call's changes. If this throws, call `hold`. */
  async land(): Promise<void> {
    await this.#readNotices();
    const { overwritten } = this.notices;
    if (overwritten.length > 0) throw this.#conflict(overwritten.map(({ path }) => path));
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
    const { grant } = this.#scope;
    this.refusal ??= await stageHardLinks(stage, grant);
    if (this.refusal) throw this.refusal;
    let [landed, size]: [StagedChange[], number] = [[], 0];
    const guarded = new ProtectedPaths(this.#scope.grant);
    const keepCopies = await context.keeper()?.copyStaged(stage);
    await commitStage(
      context.home,
      stage,
      { folders: [stage.folder], state: "landed" },
      ({ changes, conflicts, inUse }) => {
        this.#check(changes, guarded);
        if (conflicts.length > 0) throw this.#conflict(conflicts);
        if (inUse.length > 0)
          throw inUseError(grant.workspace, inUse, `Close that program.${this.direct.length > 0 ? "" : IN_PLACE_HINT}`);
        const rivals = rivalsOf(context.home, {
          runs: context.author().runs,
          roots: targetsOf(grant, "fs-write"),
          jail: this.#jail,
        });
        const overwritten = rivals.flatMap((rival) => overwrittenAmong(rival, changes));
        if (overwritten.length > 0) throw this.#conflict(overwritten);
        size = storeSet(stage.folder, context.author(), changes, stage, true);
        landed = changes;
        return prepareNotices(rivals, changes, "add");
      },
    ).catch((error: unknown) => {
      keepCopies?.([]);
      throw error;
    });
    keepCopies?.(landed);
    context.trail.addChanges("changes", listChanges(this.#scope.grant.workspace, landed));
    this.stored(stage.restart(), size, landed);
  }

  /** Stores what did not land, for `runs diff` and `runs apply`. Returns the error with a hint about those commands. */
  async hold(error: unknown): Promise<unknown> {
    const { stage, context } = this;
    await this.#readNotices();
    await this.#endDirect(true);
    if (stage.isEmpty || this.#scope.isDryRun) return error;
    await stageHardLinks(stage, this.#scope.grant);
    const moved = this.#movedOutInWords();
    stage.mergeFolders();
    const { changes } = stage.compare();
    const author = context.author();
    const size = storeSet(stage.folder, author, changes, stage, false);
    const held = listChanges(author.workspace, changes);
    context.trail.addChanges("held", held);
    this.stored(stage.restart(), size, changes);
    if (!(error instanceof SkillcellError) || this.#scope.isMocked) return error;
    const run = author.runs.at(-1);
    const how = `Its changes to ${filesInWords(held.length)} are held: \`skillcell runs diff ${run}\` shows them, and \`skillcell runs apply ${run}\` lands them.${moved}`;
    // A calling skill may catch the error, and then nobody would read its hint.
    if (moved && author.runs.length > 1) this.warn(how);
    const details = { ...error.details, held: run };
    return new SkillcellError(error.code, error.message, { ...error, hint: `${error.hint} ${how}`.trim(), details });
  }

  /**
   * Finishes a stored set, and prunes old ones if that is due. A test's sets are deleted at once, since its workspace
   * is temporary.
   */
  stored(folder: string, size: number, changes: StagedChange[]): void {
    if (this.#scope.isMocked) {
      removeTree(folder);
      return;
    }
    encryptSecrets({ folder, workspace: this.context.author().workspace, changes });
    sweepSets(this.context.home, retentionOf(this.#scope.config), folder, size);
  }

  /**
   * Checks what a warm program writes in `work`, after this call has ended. It waits for no other writer, since the program is
   * about to be ended. The call's record is complete by now, so a problem is only logged.
   */
  async afterwards(work: (changes: CallChanges) => Promise<void>): Promise<void> {
    const scope = this.#scope;
    const changes = new CallChanges({
      ...scope,
      changes: { ...this.context, isDirect: true, keeper: () => undefined },
    });
    try {
      await work(changes);
      await changes.land();
    } catch (error) {
      const held = await changes.hold(error);
      this.warn(`${messageOf(held)} ${held instanceof SkillcellError ? held.hint : ""}`.trim());
    } finally {
      changes.discard();
    }
  }

  readonly warn = (message: string): void => this.#scope.log({ level: "warn", message });

  /** Stores copies of files that do not land, for as long as old content is. Each key is a path under the returned folder. */
  async keepAside(files: Map<string, string>): Promise<string> {
    const folder = this.makeFolder();
    this.stored(folder, await storeCopies(folder, files), []);
    return folder;
  }

  /** Throws if this call's caller has staged a change to a file, whose content on the disk is therefore out of date. */
  checkNotStagedAbove(path: string): void {
    if (!this.context.stagesAbove().some((stage) => stage.locate(path) !== path)) return;
    const shown = shownPath(this.#scope.grant, path);
    throw new SkillcellError(
      "conflict",
      `The calling skill has changed \`${shown}\`, and that change has not landed yet.`,
      {
        hint: "A called skill sees only what has landed. Pass it the content, or make the two skills steps of a workflow.",
        retryable: false,
        details: { paths: [shown] },
      },
    );
  }

  /** Removes whatever is still staged, such as a dry run's changes, and lets the next direct writer start. */
  discard(): void {
    const leave = () => this.ticket && removeTree(this.ticket.folder);
    // A cancelled call may still be waiting. Its program's start has reported any failure of that wait.
    if (this.ticket) leave();
    else this.#waiting?.then(leave).catch(() => undefined);
    if (this.stage.hasFolder) removeTree(this.stage.restart());
  }

  async #readNotices(): Promise<void> {
    const { ticket } = this;
    if (ticket && this.direct.length > 0)
      this.notices = await betweenCommits(this.context.home, () => readNotices(ticket));
  }

  /** A program's direct writes cannot be told from the user's, so the user must learn what was taken. */
  #movedOutInWords(): string {
    const { stage } = this;
    const paths = [...stage.movedOut].map((path) => shownPath(this.#scope.grant, path));
    if (paths.length === 0) return "";
    const { keep } = retentionOf(this.#scope.config);
    const until = new Date(Date.now() + keep).toISOString().slice(0, 10);
    return ` If you made or edited ${namesInWords(paths)} meanwhile, your version was moved out with them, and is kept until ${until}.`;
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

  #conflict(conflicts: string[]): SkillcellError {
    const paths = [...new Set(conflicts)].map((path) => shownPath(this.#scope.grant, path));
    return new SkillcellError("conflict", `Something else changed ${namesInWords(paths)} while the skill ran.`, {
      hint: "Run it again.",
      retryable: true,
      details: { paths: paths.slice(0, 100) },
    });
  }
}
