import { basename, resolve } from "node:path";
import { CallChanges } from "../changes/call-changes.js";
import { Cancellation } from "../contract/cancellation.js";
import { SkillcellError } from "../contract/errors.js";
import { isInside, realPath, statOf } from "../disk/paths.js";
import { readable } from "../policy/file-access.js";
import { checkNotDenied, notGranted } from "../policy/grant.js";
import { findProgram } from "../sandbox/jail/files/programs.js";
import { runToEnd } from "../sandbox/jail/run-to-end.js";
import { StagedFiles } from "./fs/staged-files.js";
import { type Args, type Capability, callEnded, type EffectScope, type Resource } from "./operation.js";

/** A call's programs run one after another, so that together they stay within its limits. */
class Programs implements Resource {
  readonly #scope: EffectScope;
  readonly #over = new Cancellation();
  #last: Promise<unknown> = Promise.resolve();

  constructor(scope: EffectScope) {
    this.#scope = scope;
  }

  run(command: string[], cwd: string | undefined, stdin: string, timeoutMs: number): Promise<unknown> {
    const running = this.#last.then(() => this.#runNow(command, cwd, stdin, timeoutMs));
    this.#last = Promise.allSettled([running]);
    return running;
  }

  close(): Promise<unknown> {
    this.#over.cancel(callEnded());
    return this.#last;
  }

  async #runNow(
    [name = "", ...args]: string[],
    cwd: string | undefined,
    stdin: string,
    timeoutMs: number,
  ): Promise<unknown> {
    const scope = this.#scope;
    const { grant, usage, isDryRun, jailSetup } = scope;
    this.#over.throwIfCancelled();
    const program = name.includes("/") ? ownProgram(name, scope) : findProgram(name, jailSetup.contentCache);
    if (!program)
      throw new SkillcellError("requirement_missing", `The program \`${name}\` is not installed.`, {
        hint: "Install it, and put it on the `PATH`.",
      });
    const limits = {
      ...scope.limits,
      timeout: Math.min(timeoutMs, scope.limits.timeout),
      cpu: scope.limits.cpu - usage.cpuMs,
    };
    const jail = await jailSetup.jail();

    const cancellation = new Cancellation();
    const stops = [scope.cancellation, this.#over].map((each) => each.watch((reason) => cancellation.cancel(reason)));
    const used = { cpuMs: 0, peakMemoryKb: 0 };
    let stderr = "";
    try {
      const request = {
        jail,
        grant,
        limits,
        discardsWrites: isDryRun,
        command: [program.path, ...args],
        cwd,
        env: scope.traceparent ? { TRACEPARENT: scope.traceparent, ...jailSetup.env } : jailSetup.env,
        programs: [program],
        baseMounts: jailSetup.baseMounts,
      };
      const { status, stdout } = await runToEnd(
        request,
        {
          ...scope,
          cancellation,
          changes: () => scope.use(CallChanges),
          blocked: scope.blocked && { ...scope.blocked, input: undefined },
        },
        used,
        stdin,
        (text) => (stderr += text),
      );
      return { exitCode: status, stdout: new TextDecoder().decode(stdout), stderr };
    } finally {
      for (const stop of stops) stop();
      usage.cpuMs += used.cpuMs;
      usage.peakMemoryKb = Math.max(usage.peakMemoryKb, used.peakMemoryKb);
    }
  }
}

/** A program named by path adds no mounts, so it runs only if the system, the skill's folder or the grant shows it. */
function ownProgram(name: string, { grant }: EffectScope): ReturnType<typeof findProgram> {
  return { path: resolve(grant.cwd, name), needs: [], bins: [] };
}

function folderOf(args: Args, { grant, jailSetup }: EffectScope): string | undefined {
  if (!args.has("cwd")) return undefined;
  const named = realPath(resolve(grant.cwd, args.text("cwd")));
  const isThere = [grant.workspace, grant.cwd, "/tmp"].includes(named) || isInside(jailSetup.baseMounts.folder, named);
  return isThere ? named : readable(grant, args.text("cwd"), realPath);
}

export const CAPABILITIES: Record<string, Capability> = {
  exec(args, scope) {
    const program = args.text("program");
    const words = args.any("args");
    if (!Array.isArray(words) || !words.every((word) => typeof word === "string"))
      args.refuse("args", "an array of strings");
    const command = [program, ...(words as string[])];
    const needed = { kind: "exec", target: program } as const;
    const attempt = `run \`${program.slice(0, 200)}\``;
    for (const target of [program, basename(program)]) checkNotDenied(scope.grant, { kind: "exec", target }, attempt);
    if (!scope.grant.permissions.some(({ kind, target = program }) => kind === "exec" && target === program))
      throw notGranted(needed, attempt);
    const cwd = folderOf(args, scope);
    const stdin = args.has("stdin") ? args.text("stdin") : "";
    const timeoutMs = args.has("timeoutMs") ? args.count("timeoutMs") : Number.POSITIVE_INFINITY;
    return {
      effect: { type: "exec", target: program, args: words },
      // The files that a program read cannot be checked later, so "writes" prevents caching of the caller's result.
      files: "writes",
      run() {
        if (cwd && scope.use(StagedFiles).typeAt(cwd) !== "directory" && !statOf(cwd)?.isDirectory()) {
          throw new SkillcellError("not_found", `The folder \`${args.text("cwd")}\` does not exist.`);
        }
        return scope.use(Programs).run(command, cwd, stdin, timeoutMs);
      },
    };
  },
};
