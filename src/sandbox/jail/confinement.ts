import type { CallChanges } from "../../changes/call-changes.js";
import { SkillcellError } from "../../contract/errors.js";
import { DEFAULT_PROCESSES } from "../../contract/limits.js";
import type { JailSpec } from "./backends/backend.js";
import { environmentFor, hasProxy } from "./environment.js";
import { directReason, JailFiles } from "./files/jail-files.js";
import { Jail } from "./jail.js";
import { JailProxy } from "./network/proxy.js";
import type { ProgramRequest, ServedCall } from "./request.js";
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
 * `JailFiles` takes the first three.
 * `Supervision` then enforces the limits, and `network/` carries the program's connections to a checking proxy.
 */

/** A jail that holds one grant, with its files, its proxy and its scratch folder. */
export class Confinement {
  readonly request: ProgramRequest;
  readonly files: JailFiles;
  jail!: Jail;
  proxy: JailProxy | undefined;
  readonly #scratch = new Scratch();

  private constructor(request: ProgramRequest) {
    this.request = request;
    this.files = new JailFiles(request, this.#scratch);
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

  /** Hands what the program wrote to its call. The program must have ended, or be paused. */
  endCall(call: ServedCall): Promise<void> {
    this.files.noteMappings(() => this.jail.programPids());
    return this.files.endCall(call, this.jail.isAlive);
  }

  /** Frees the proxy, the placeholders and the scratch folder. Call this only after the jail is gone. */
  release(): void {
    this.proxy?.close();
    this.files.removePlaceholders();
    this.#scratch.remove();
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
      await this.files.staged?.collect(undefined);
      // Some file systems cannot be a layer, nor can a folder that has another mounted in it. The program has not started.
      const isOverlays =
        error instanceof SkillcellError && error.code === "sandbox_unavailable" && /overlay/i.test(error.message);
      if (reason || !changes || !isOverlays) throw await this.#explain(error);
      this.files.removePlaceholders();
      await this.#launch(call, proxy, changes, "no overlay can be mounted on this folder");
    }
  }

  /** The stored self-test may come from outside the sandbox that this process runs in. A new one then gives the remedy. */
  async #explain(error: unknown): Promise<unknown> {
    if (this.jail && error instanceof SkillcellError && error.code === "sandbox_unavailable")
      await this.request.jail.recheck?.();
    return error;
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
    const mounts = jail.backend.name === "none" ? [] : await this.files.mount(call, changes, reason);
    const spec: JailSpec = {
      command,
      mounts,
      granted: this.files.granted,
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
}
