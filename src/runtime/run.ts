import { Effects } from "../capabilities/effects.js";
import { SkillcellError } from "../contract/errors.js";
import { isFilePermission } from "../contract/permission.js";
import { furnitureOf } from "../runners/jail-request.js";
import type { Execution, Program } from "../runners/runner.js";
import type { Authority } from "./authorize.js";
import type { Call } from "./call.js";
import type { Target, Verified } from "./resolution.js";
import { ResultCache } from "./result-cache.js";

type CallNested = (parent: Call, reference: string, input: unknown) => Promise<unknown>;

function environmentOf({ action }: Target, { variables }: Authority): Record<string, string> {
  if (variables.length === 0) return action.environment;
  const passed = variables.flatMap((name) =>
    typeof process.env[name] === "string" ? [[name, process.env[name]]] : [],
  );
  return { ...action.environment, ...Object.fromEntries(passed) };
}

/** An authorized call's work: its effects, its turn in a sandbox, and what it leaves when it succeeds. */
export class Run {
  readonly effects: Effects;
  readonly results: ResultCache | undefined;
  readonly #call: Call;
  readonly #authority: Authority;
  readonly #execution: Execution;
  readonly #isUnsandboxed: boolean;

  constructor(
    call: Call,
    verified: Verified,
    target: Target,
    authority: Authority,
    input: unknown,
    callNested: CallNested,
  ) {
    const { host, setup, cancellation, options, log, progress, run: usage, dryRun } = call;
    const { grant, limits, secrets, key } = authority;
    const { cacheMs } = target.action;
    const env = environmentOf(target, authority);
    const isDryRun = dryRun !== undefined;
    const jail = () => call.jail(verified, target.action);
    this.#call = call;
    this.#authority = authority;
    this.#isUnsandboxed = call.isUnsandboxed(verified);
    this.results =
      cacheMs === undefined || isDryRun ? undefined : new ResultCache(call, authority, cacheMs, input, env);
    const scope = {
      grant,
      limits,
      cancellation,
      usage,
      isDryRun,
      log,
      config: setup.config,
      cache: host.cache,
      cacheOwner: `${verified.skill.path}\n${host.workspace}\n${options.caller ?? ""}`,
      jailing: { jail, furniture: furnitureOf(verified), env, contentCache: host.contentCache },
      call: (reference: string, given: unknown) => callNested(call, reference, given),
    };
    this.effects = new Effects(scope, { skill: usage.skill, dryRun, observations: this.results?.observations });
    const { perform, carryOut } = this.effects;
    const run = { id: usage.id, traceId: usage.traceId, idempotencyKey: usage.id, dryRun: isDryRun };
    const sandboxKey = `${key}${isDryRun}${this.#isUnsandboxed}${options.caller ?? ""}`;
    this.#execution = {
      input,
      run,
      grant,
      sandboxKey,
      env,
      secrets,
      limits,
      usage,
      cancellation,
      perform,
      carryOut,
      jail,
      log,
      progress,
    };
  }

  /** Whether files or variables went into the output. */
  get dependsOnTheMachine(): boolean {
    return this.effects.files !== undefined || this.#call.dependsOnNested || this.#authority.variables.length > 0;
  }

  /** Holds the call's slot until all of its work has ended, the calls that it left running included. */
  async execute(program: Program): Promise<unknown> {
    const call = this.#call;
    try {
      call.cancellation.throwIfCancelled();
      if (program.isJailed) this.#noteJailed();
      return await program(this.#execution);
    } finally {
      const closing = this.effects.close();
      if (call.nested?.size) {
        for (const each of call.nested.keys())
          each.cancel(new SkillcellError("cancelled", "The calling skill has ended."));
        await Promise.all(call.nested.values());
      }
      if (closing) await closing;
      if (call.slot) call.host.admission.release(call.slot);
    }
  }

  commit(output: unknown): void {
    this.#call.cancellation.throwIfCancelled();
    this.effects.commit();
    this.results?.store(output, this.effects);
  }

  /** What a program does to files is out of sight, so a result that may rest on any is never reused. */
  #noteJailed(): void {
    if (this.#isUnsandboxed) this.#call.run.unsandboxed = true;
    if (this.#isUnsandboxed || this.#authority.grant.permissions.some(isFilePermission)) this.effects.files = "writes";
  }
}
