import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { CallChanges } from "../../changes/call-changes.js";
import type { Cancellation } from "../../contract/cancellation.js";
import { SkillcellError } from "../../contract/errors.js";
import { DEFAULT_PROCESSES, type Limits } from "../../contract/limits.js";
import type { EffectFacts } from "../../contract/record.js";
import type { Refusal } from "../../contract/result.js";
import { hasStrayBytes } from "../../disk/any-name.js";
import { sha256 } from "../../disk/files.js";
import { isInside, statOf } from "../../disk/paths.js";
import { shownPath } from "../../policy/file-access.js";
import type { Grant } from "../../policy/grant.js";
import type { JailSpec, Mount } from "./backends/backend.js";
import type { ProvenJail } from "./backends/jails.js";
import { environmentFor, filesForNetwork, hasProxy } from "./environment.js";
import { DirectWrites } from "./files/direct-writes.js";
import { type BaseMounts, type MountPlan, planMounts } from "./files/mount-plan.js";
import { namedPaths } from "./files/named-paths.js";
import { isEmpty, makePlaceholders } from "./files/placeholders.js";
import type { Installed } from "./files/programs.js";
import { deadEnds, looseTemporaries, StagedWrites } from "./files/staged-writes.js";
import { type Survey, surveyGrant } from "./files/survey.js";
import { Jail, type ProgramStreams } from "./jail.js";
import { JailProxy } from "./network/proxy.js";
import { Scratch } from "./scratch.js";

/*
 * A jail is made in four steps:
 *
 * 1. `surveyGrant` walks the granted folders for secrets and protected paths.
 * 2. `planMounts` turns the grant and that survey into mounts.
 * 3. `StagedWrites` redirects the writable mounts to the call's stage. Where that is impossible, `DirectWrites` tracks
 *    them.
 * 4. A back end in `backends/` turns the mounts into a command line, which `Jail` starts.
 *
 * `Supervision` then enforces the limits, and `network/` carries the program's connections to a checking proxy.
 */

/** A program to run under a grant. */
export interface ProgramRequest {
  jail: ProvenJail;
  grant: Grant;
  limits: Limits;
  /** Set in a dry run. The program sees its own writes, and none of them lands. */
  discardsWrites: boolean;
  command: string[];
  cwd?: string;
  env: Record<string, string>;
  programs: Installed[];
  baseMounts: BaseMounts;
  /** Set for a program that stays from call to call. An overlay would not show it later changes, so it writes directly. */
  isWarm?: boolean;
  /** Set for a program that runs with no grant, only to query a skill. */
  isProbe?: boolean;
  /** Set where the command's words are a shell line or code, with paths anywhere in them. */
  namesInText?: boolean;
  /** Set where `env` is complete, and a manifest's defaults are not wanted. */
  hasOwnEnvironment?: boolean;
  /** Set where the program's standard streams are kept apart from the jail's own. */
  streams?: ProgramStreams;
}

/** What a jail needs of the call that it serves. A probe has no changes, since it has no grant. */
export interface ServedCall {
  cancellation: Cancellation;
  changes?(): CallChanges;
  /**
   * Collects the paths that the jail hid from the program. Absent for a remote caller, who must not learn which paths
   * exist.
   */
  blocked?: { input: unknown; refuse(refusal: Refusal): void };
  /** Puts the call on record. It runs while the jail is being built, and no program starts if it throws. */
  beforeProgram?(): void;
}

const NO_OVERLAY = "no overlay can be mounted here";

/**
 * Identifies the mounted files. A mount binds an inode, not a name, so a file that was replaced on the host needs a new
 * jail.
 */
function fingerprint({ mounts }: MountPlan): string {
  return JSON.stringify(mounts.map((mount) => [mount, statOf(mount.path)?.ino]));
}

/** Why a program's writes cannot be staged, if they cannot. */
function directReason(
  { jail, isWarm, discardsWrites, grant }: ProgramRequest,
  changes: CallChanges,
): string | undefined {
  if (jail.backend.name !== "bubblewrap") return `${jail.backend.name} has no overlay`;
  if (!jail.features.includes("overlay")) return NO_OVERLAY;
  if (discardsWrites) return undefined;
  if (changes.context.isDirect) return "`writes: direct` is set";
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

/** A jail that holds one grant, with its proxy and its scratch folder. */
export class Confinement {
  readonly request: ProgramRequest;
  jail!: Jail;
  proxy: JailProxy | undefined;
  /** Absent where there is no sandbox. */
  plan: MountPlan | undefined;
  staged: StagedWrites | undefined;
  readonly #scratch = new Scratch();
  #survey: Survey | undefined;
  #directReason: string | undefined;
  #direct: DirectWrites | undefined;
  #loose: string[] = [];
  #discarded: string[] = [];
  #fingerprint = "";
  #takeBack: (() => void) | undefined;

  private constructor(request: ProgramRequest) {
    this.request = request;
  }

  /** The program is running once this resolves. Call `endCall` when it has ended, and then `release`. */
  static async open(request: ProgramRequest, call: ServedCall): Promise<Confinement> {
    const confinement = new Confinement(request);
    try {
      await confinement.#start(call);
      return confinement;
    } catch (error) {
      confinement.release();
      throw error;
    }
  }

  /** Whether the program changes the user's files as it runs. */
  get writesDirectly(): boolean {
    return this.#directReason !== undefined;
  }

  /** Whether a new jail for the same request would show the same files. */
  async isCurrent(cancellation: Cancellation): Promise<boolean> {
    const fingerprints = this.#survey?.fingerprints;
    if (!fingerprints || (this.writesDirectly ? fingerprints.unchanged() : fingerprints.seemUnchanged())) return true;
    this.#survey = await this.#surveyNow(cancellation);
    return fingerprint(this.#planNow(false)) === this.#fingerprint;
  }

  /** Starts to track the direct writes of a call. `open` does so for the first. */
  async beginCall({ cancellation, changes: changesOf }: ServedCall): Promise<void> {
    const [reason, plan, survey] = [this.#directReason, this.plan, this.#survey];
    if (!reason || !plan || !survey || !changesOf) return;
    const changes = changesOf();
    const { command, cwd, grant, isWarm, namesInText } = this.request;
    const isWritable = (path: string) => plan.isWritable(path) && !this.#loose.some((each) => isInside(each, path));
    const placeholders = plan.missing.filter((path) => isWritable(path) && isEmpty(path));
    this.#direct = new DirectWrites({ reason, survey, isWritable, placeholders, isThorough: !isWarm }, changes);
    changes.direct.push(this.#direct);
    const named = namedPaths(
      [changes.context.input, isWarm ? [] : command],
      cwd ?? grant.cwd,
      namesInText ? "words" : "whole",
    );
    await this.#direct.begin(
      named.map(({ real }) => real),
      changes,
      cancellation.signal,
    );
  }

  /** Hands what the program wrote to its call. The program must have ended, or be paused. */
  async endCall({ changes }: ServedCall): Promise<void> {
    if (!this.jail.isAlive) this.#takeBack?.();
    const direct = this.#direct;
    this.#direct = undefined;
    await this.staged?.collect(this.request.jail.program);
    if (changes) await direct?.observe(changes());
  }

  /**
   * Lists the writes that a dry run discarded. If an overlay's content cannot be read, each writable folder is listed.
   */
  discardedWrites(): EffectFacts[] {
    const { grant } = this.request;
    const unread = this.#discarded.map((path) => ({ type: "fs.write", target: shownPath(grant, path) }));
    return [...(this.staged?.effects(grant.workspace) ?? []), ...unread];
  }

  /** Frees the proxy, the placeholders and the scratch folder. Call this only after the jail is gone. */
  release(): void {
    this.proxy?.close();
    this.#takeBack?.();
    this.#scratch.remove();
  }

  #surveyNow(cancellation: Cancellation): Promise<Survey> {
    const { grant, baseMounts } = this.request;
    const { folder } = baseMounts;
    return surveyGrant(grant, isInside(folder, grant.workspace) ? [folder] : [], folder, cancellation);
  }

  #planNow(isStaged: boolean): MountPlan {
    const { grant, baseMounts, programs } = this.request;
    const readable = [
      ...baseMounts.readable,
      ...programs.flatMap(({ needs }) => needs),
      ...filesForNetwork(this.request),
    ];
    const substitute = (content: string | Buffer) => {
      const path = join(this.#scratch.path(), sha256(content).slice(0, 24));
      if (!statOf(path)) writeFileSync(path, content, { mode: 0o755 });
      return path;
    };
    return planMounts(grant, { ...baseMounts, readable }, this.#survey as Survey, { isStaged, substitute });
  }

  async #start(call: ServedCall): Promise<void> {
    const { request } = this;
    const { jail, grant, command, discardsWrites } = request;
    if (command.some((word) => word.includes("\0")))
      throw new SkillcellError("invalid_input", "A program's argument cannot hold a zero byte.");
    if (jail.backend.name === "none" && discardsWrites) {
      throw new SkillcellError(
        "sandbox_unavailable",
        "Without a jail, nothing can hold back a program's effects for a dry run.",
      );
    }
    if (hasProxy(request)) this.proxy = new JailProxy();
    const proxy = await this.proxy?.listen(grant, this.#scratch.path(), jail.backend.usesPort === true);
    const changes = grant.permissions.some(({ kind }) => kind === "fs-write") ? call.changes?.() : undefined;
    const reason = changes && directReason(request, changes);
    try {
      await this.#launch(call, proxy, changes, reason);
    } catch (error) {
      await this.staged?.collect(undefined);
      // Some file systems cannot be a layer, nor can a folder that has another mounted in it. The program has not started.
      const isOverlays =
        error instanceof SkillcellError && error.code === "sandbox_unavailable" && /overlay/i.test(error.message);
      if (reason || !changes || !isOverlays) throw error;
      this.#takeBack?.();
      await this.#launch(call, proxy, changes, "no overlay can be mounted on this folder");
    }
  }

  async #launch(
    call: ServedCall,
    proxy: JailSpec["proxy"],
    changes: CallChanges | undefined,
    reason: string | undefined,
  ): Promise<void> {
    const { request } = this;
    const { jail, grant, limits, command, streams, discardsWrites } = request;
    // A program that writes directly must find what its call has staged on the disk.
    if (reason && !discardsWrites) await changes?.landStaged();
    const mounts = jail.backend.name === "none" ? [] : await this.#prepareMounts(call, changes, reason);
    const spec: JailSpec = {
      command,
      mounts,
      proxy,
      cwd: request.cwd ?? grant.cwd,
      env: environmentFor(request),
      memory: limits.memory,
      processes: limits.processes ?? DEFAULT_PROCESSES,
      scratch: this.#scratch.path,
      hasStreamsApart: streams !== undefined,
    };
    this.jail = await Jail.open(jail.backend.launch(spec, jail.program, jail.features), streams);
    await this.jail.start(limits.memory, call.cancellation, call.beforeProgram);
  }

  async #prepareMounts(
    call: ServedCall,
    changes: CallChanges | undefined,
    reason: string | undefined,
  ): Promise<Mount[]> {
    const { jail, grant, discardsWrites, isWarm, namesInText } = this.request;
    this.#survey = await this.#surveyNow(call.cancellation);
    const plan = this.#planNow(reason === undefined || discardsWrites);
    this.plan = plan;
    const canRedirect = jail.backend.name === "bubblewrap";
    if (!canRedirect) checkNames(plan, jail.backend.name);
    this.#loose = canRedirect && namesInText ? looseTemporaries(plan, grant.workspace) : [];
    const missing = plan.missing.filter((path) => !this.#loose.includes(path));
    this.#takeBack = makePlaceholders(
      missing,
      plan.mounts.map(({ path }) => path),
    );
    if (isWarm) this.#fingerprint = fingerprint(plan);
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
    await this.beginCall(call);
    return mounts;
  }
}
