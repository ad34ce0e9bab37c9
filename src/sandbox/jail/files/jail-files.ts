import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import type { CallChanges } from "../../../changes/call-changes.js";
import type { Cancellation } from "../../../contract/cancellation.js";
import { SkillcellError } from "../../../contract/errors.js";
import { isFilePermission } from "../../../contract/permission.js";
import type { EffectFacts } from "../../../contract/record.js";
import { hasStrayBytes } from "../../../disk/any-name.js";
import { sha256 } from "../../../disk/files.js";
import { isInside, statOf } from "../../../disk/paths.js";
import { shownPath } from "../../../policy/file-access.js";
import { namedRepositories, ProtectedPaths } from "../../../policy/protected-paths.js";
import type { JailSpec, Mount } from "../backends/backend.js";
import { filesForNetwork } from "../environment.js";
import type { ProgramRequest, ServedCall } from "../request.js";
import type { Scratch } from "../scratch.js";
import { DirectWrites } from "./direct-writes.js";
import { FileCopies, filesToCopy } from "./file-copies.js";
import { type MountPlan, planMounts } from "./mount-plan.js";
import { namedPaths } from "./named-paths.js";
import { isEmpty, makePlaceholders } from "./placeholders.js";
import { deadEnds, looseTemporaries, StagedWrites } from "./staged-writes.js";
import { type Survey, surveyGrant } from "./survey.js";

const NO_OVERLAY = "no overlay can be mounted here";

/**
 * Identifies the mounted files. A mount binds an inode, not a name, so a file that was replaced on the host needs a new
 * jail.
 */
function fingerprint(mounts: Mount[]): string {
  const isPrivate = (mount: Mount) => mount.access === "write" && mount.source !== undefined;
  return JSON.stringify(mounts.map((mount) => [mount, isPrivate(mount) || statOf(mount.path)?.ino]));
}

/** Why a program's writes cannot be staged, if they cannot. */
export function directReason(
  { jail, isWarm, discardsWrites, grant }: Pick<ProgramRequest, "jail" | "isWarm" | "discardsWrites" | "grant">,
  changes: CallChanges,
): string | undefined {
  if (jail.backend.name !== "bubblewrap") return `${jail.backend.name} has no overlay`;
  if (!jail.features.includes("overlay")) return NO_OVERLAY;
  if (discardsWrites) return undefined;
  if (changes.context.isDirect && !isWarm) return "`writes: direct` is set";
  if (isWarm || changes.direct.length > 0) return "the program stays warm";
  // The kernel copies a file up only if the jail knows its owner and group, and a jail knows only the user's own.
  const owners = grant.permissions.flatMap(({ kind, target = "" }) => (kind === "fs-write" && statOf(target)) || []);
  const isOurs = owners.every(
    ({ uid, gid, mode }) => (uid === process.getuid?.() && gid === process.getgid?.()) || mode & 0o1000,
  );
  return isOurs ? undefined : "the folder belongs to another user or group";
}

/** Only bubblewrap takes paths as bytes. Another sandbox would cover the wrong path, and leave a secret open. */
function checkNames({ mounts }: MountPlan, backend: string): void {
  const path = mounts.find((mount) => hasStrayBytes(mount.path))?.path;
  if (path === undefined) return;
  throw new SkillcellError("sandbox_unavailable", `${backend} cannot protect \`${path}\`, whose path is not UTF-8.`, {
    hint: "Rename it, or grant a narrower folder.",
  });
}

/** The files of one jail: which ones it shows, and where its writes go. */
export class JailFiles {
  /** Absent where there is no sandbox. */
  plan: MountPlan | undefined;
  staged: StagedWrites | undefined;
  readonly #request: ProgramRequest;
  readonly #scratch: Scratch;
  readonly #id = randomUUID();
  #survey: Survey | undefined;
  #directReason: string | undefined;
  /** A warm program may serve several calls at once. */
  readonly #direct = new Map<ServedCall, DirectWrites>();
  /** A call stays in this set after `endCall`, until its changes have been kept or taken back. */
  readonly #unfinished = new Set<DirectWrites>();
  #isOutdated = false;
  #copies: FileCopies | undefined;
  #loose: string[] = [];
  #discarded: string[] = [];
  #fingerprint = "";
  #takeBack: (() => void) | undefined;

  constructor(request: ProgramRequest, scratch: Scratch) {
    this.#request = request;
    this.#scratch = scratch;
  }

  /** Returns the mounts for the jail. `reason` says why its writes cannot be staged, if they cannot. */
  async mount(call: ServedCall, changes: CallChanges | undefined, reason: string | undefined): Promise<Mount[]> {
    const { jail, grant, discardsWrites, isWarm, namesInText } = this.#request;
    // The wait comes first, so that the survey sees what the calls before this one have written.
    if (reason && !discardsWrites) await changes?.waitToWrite(this.#id, call.cancellation.signal);
    this.#survey = await this.#surveyNow(call.cancellation);
    const plan = this.#planNow(reason === undefined || discardsWrites);
    this.plan = plan;
    this.#checkInput(call, plan);
    const canRedirect = jail.backend.name === "bubblewrap";
    if (!canRedirect) checkNames(plan, jail.backend.name);
    this.#loose = canRedirect && namesInText ? looseTemporaries(plan, grant.workspace) : [];
    const copied = canRedirect && isWarm && reason && !discardsWrites ? filesToCopy(plan) : [];
    this.#copies = copied.length > 0 ? new FileCopies(copied, this.#scratch.path) : undefined;
    plan.mounts = this.#copies?.mountsFor(plan) ?? plan.mounts;
    await this.#copies?.refresh();
    const missing = plan.missing.filter((path) => !this.#loose.includes(path) && !copied.includes(path));
    this.#takeBack = makePlaceholders(
      missing,
      plan.mounts.map(({ path }) => path),
    );
    if (isWarm) this.#fingerprint = fingerprint(plan.mounts);
    if (canRedirect && !isWarm && !namesInText) plan.mounts.push(...deadEnds(plan, call.blocked?.input));
    if (!changes) return plan.mounts;
    const isFile = (path: string) => canRedirect && discardsWrites && !statOf(path)?.isDirectory();
    const redirected = plan.writable.filter((path) => !reason || this.#loose.includes(path) || isFile(path));
    const others = plan.writable.filter((path) => !redirected.includes(path));
    this.staged = redirected.length > 0 ? new StagedWrites(changes.stage, this.#survey) : undefined;
    const mounts = (await this.staged?.redirect(plan, redirected, this.#loose, this.#scratch.path)) ?? plan.mounts;
    this.#discarded = discardsWrites ? others : [];
    if (discardsWrites)
      return mounts.map((mount) => (others.includes(mount.path) ? { path: mount.path, access: "discard" } : mount));
    this.#directReason = others.length > 0 ? reason : undefined;
    await this.#track(call, this.#survey);
    return mounts;
  }

  get granted(): JailSpec["granted"] {
    const { grant, isWarm = false } = this.#request;
    const [writable, repositories] = [this.plan?.writable ?? [], this.#survey?.guarded.repositories ?? []];
    return { hasFiles: grant.permissions.some(isFilePermission), writable, repositories, savesByRenaming: isWarm };
  }

  /** Whether the program changes the user's files as it runs. */
  get writesDirectly(): boolean {
    return this.#directReason !== undefined;
  }

  /** Whether a new jail for the same request would show the same files. */
  async isCurrent(cancellation: Cancellation): Promise<boolean> {
    if (this.hasChanged()) {
      this.#survey = await this.#surveyNow(cancellation);
      const plan = this.#planNow(false);
      this.#isOutdated ||= fingerprint(this.#copies?.mountsFor(plan) ?? plan.mounts) !== this.#fingerprint;
    }
    return !this.#isOutdated;
  }

  /** Whether the program has one of its single files open, and someone else has changed that. */
  async hasStaleFileOpen(): Promise<boolean> {
    return (await this.#copies?.isStaleCopyOpen()) === true;
  }

  /** Call this before `endCall`. `pids` gives the program's processes. */
  noteMappings(pids: () => number[]): void {
    this.#copies?.noteMappings(pids());
  }

  /** Whether a file that the program had open was moved away, so that its next writes to it would be lost. */
  get hasLostOpenFile(): boolean {
    return this.#copies?.hasLostOpenFile === true;
  }

  /** Whether a granted folder may have gained or lost an entry since the last survey. */
  hasChanged(): boolean {
    const fingerprints = this.#survey?.fingerprints;
    if (this.#copies?.hasChanged) return true;
    return !!fingerprints && !(this.writesDirectly ? fingerprints.unchanged() : fingerprints.seemUnchanged());
  }

  /** Hands a call what the program wrote while no call was running. The program must be paused. */
  async catchUp(call: ServedCall): Promise<void> {
    if (!this.hasChanged()) return;
    await this.beginCall(call, []);
    await this.endCall(call, true);
  }

  isTracking(call: ServedCall): boolean {
    return this.#direct.has(call);
  }

  /** Starts to track the direct writes of a call. `mount` does so for the first. */
  async beginCall(call: ServedCall, input?: unknown): Promise<void> {
    const hasWaited = this.writesDirectly && (await call.changes?.().waitToWrite(this.#id, call.cancellation.signal));
    // While another call runs, the program may be working on the copy.
    if (this.#direct.size === 0) await this.#copies?.refresh();
    await this.#track(call, hasWaited ? await this.#surveyNow(call.cancellation) : this.#survey, input);
  }

  async #track(call: ServedCall, survey: Survey | undefined, input?: unknown): Promise<void> {
    const { cancellation, changes: changesOf } = call;
    const [reason, plan] = [this.#directReason, this.plan];
    if (!reason || !plan || !survey || !changesOf) return;
    const changes = changesOf();
    const { command, cwd, grant, isWarm, namesInText } = this.#request;
    const apart = [...this.#loose, ...(this.#copies?.paths ?? [])];
    const isWritable = (path: string) => plan.isWritable(path) && !apart.some((each) => isInside(each, path));
    const placeholders = plan.missing.filter((path) => isWritable(path) && isEmpty(path));
    const direct = new DirectWrites(
      { reason, survey, isWritable, placeholders, isThorough: !isWarm, open: this.#unfinished },
      changes,
    );
    this.#direct.set(call, direct);
    changes.direct.push(direct);
    const named = namedPaths(
      [input ?? changes.context.input, isWarm ? [] : command],
      cwd ?? grant.cwd,
      namesInText ? "words" : "whole",
    );
    await direct.begin(
      named.map(({ real }) => real),
      changes,
      cancellation.signal,
    );
  }

  /** Hands what the program wrote to its call. The program must have ended, or be paused. */
  async endCall(call: ServedCall, isAlive: boolean): Promise<void> {
    const { changes } = call;
    if (!isAlive) this.removePlaceholders();
    const direct = this.#direct.get(call);
    this.#direct.delete(call);
    await this.staged?.collect(this.#request.jail);
    if (!changes || !direct) return;
    try {
      await this.#copies?.collect(changes(), isAlive);
    } catch (error) {
      await this.#offerSharing(call);
      throw error;
    } finally {
      await direct.observe(changes());
    }
    const others = this.#direct.size === 0 ? await this.#copies?.collectOthers(changes()) : undefined;
    for (const shown of others?.map((path) => shownPath(this.#request.grant, path)) ?? [])
      call.blocked?.refuse({ permission: `fs-write:${shown}`, attempt: `write \`${shown}\`` });
  }

  /** With a file's whole folder, the program works on the real file, and so shares its locks with other programs. */
  async #offerSharing({ blocked }: ServedCall): Promise<void> {
    const [path] = (await this.#copies?.inUseOutside()) ?? [];
    if (path === undefined || isInside(dirname(path), homedir())) return;
    const [file, folder] = [path, dirname(path)].map((each) => shownPath(this.#request.grant, each));
    blocked?.refuse({ permission: `fs-write:${folder}`, attempt: `share \`${file}\` with another program` });
  }

  /** Holds the call's changes if the program failed to move a folder for a secret in it. `errors` ends its standard error. */
  checkMoves({ changes }: ServedCall, status: number, errors: string): void {
    const isSuspect = (secret: string) => status !== 0 || errors.includes(basename(secret));
    const refusal = this.staged?.partialCopy(this.#request.grant, isSuspect);
    if (refusal && changes) changes().refusal ??= refusal;
  }

  /**
   * Lists the writes that a dry run discarded. If an overlay's content cannot be read, each writable folder is listed.
   */
  discardedWrites(): EffectFacts[] {
    const { grant } = this.#request;
    const unread = this.#discarded.map((path) => ({ type: "fs.write", target: shownPath(grant, path) }));
    return [...(this.staged?.effects(grant.workspace) ?? []), ...unread];
  }

  /** Removes the empty files and folders that were made only to be mounted. */
  removePlaceholders(): void {
    this.#takeBack?.();
  }

  /** What a program reads cannot be seen, so each file that its input names counts. A write to one meets the caller's by itself. */
  #checkInput(call: ServedCall, plan: MountPlan): void {
    const changes = call.changes?.();
    if (!changes?.context.stagesAbove().some((stage) => !stage.isEmpty)) return;
    for (const { real } of namedPaths(changes.context.input, this.#request.grant.cwd, "whole"))
      if (plan.shows(real) && !plan.isWritable(real)) changes.checkNotStagedAbove(real);
  }

  #surveyNow(cancellation: Cancellation): Promise<Survey> {
    const { grant, baseMounts, isWarm, cache } = this.#request;
    const { folder } = baseMounts;
    // Any other program's changes to a repository are staged, and held for a person.
    const guarded = new ProtectedPaths(grant, isWarm ? namedRepositories(grant) : []);
    return surveyGrant(grant, isInside(folder, grant.workspace) ? [folder] : [], folder, cancellation, {
      guarded,
      cache,
    });
  }

  #planNow(isStaged: boolean): MountPlan {
    const { grant, baseMounts, programs } = this.#request;
    const readable = [
      ...baseMounts.readable,
      ...programs.flatMap(({ needs }) => needs),
      ...filesForNetwork(this.#request),
    ];
    const substitute = (content: string | Buffer) => {
      const path = join(this.#scratch.path(), sha256(content).slice(0, 24));
      if (!statOf(path)) writeFileSync(path, content, { mode: 0o755 });
      return path;
    };
    return planMounts(grant, { ...baseMounts, readable }, this.#survey as Survey, { isStaged, substitute });
  }
}
