import { Cancellation } from "../contract/cancellation.js";
import { messageOf, SkillcellError } from "../contract/errors.js";
import { isFilePermission } from "../contract/permission.js";
import type { Refusal } from "../contract/result.js";
import { type EffectSettings, Effects } from "../effects/effects.js";
import { baseMountsOf } from "../runners/jail-request.js";
import type { Execution, Program } from "../runners/runner.js";
import type { Authority } from "./authorize.js";
import type { Call } from "./call.js";
import { isRemote } from "./caller-checks.js";
import { CallsModelUse } from "./model-use.js";
import type { Target, Verified } from "../resolution/resolver.js";
import { ResultCache } from "./result-cache.js";
import { StepCall } from "../durable/step-call.js";
import type { Copy } from "./values.js";

/** A person at a breakpoint takes their time. */
const UNTIMED = { cpu: Number.POSITIVE_INFINITY, timeout: Number.POSITIVE_INFINITY, requestTimeout: undefined };

type CallNested = (
  parent: Call,
  reference: string,
  input: unknown,
  step?: StepCall,
  timeoutMs?: number,
) => Promise<unknown>;

/** Whatever is passed is kept out of records from then on. */
function environmentOf(
  { options, host, recording }: Call,
  { action }: Target,
  { variables }: Authority,
): Record<string, string> {
  if (variables.length === 0) return action.environment;
  const source = options.simulation?.env ?? process.env;
  recording.variables = variables.filter((name) => typeof source[name] === "string");
  for (const name of recording.variables) host.history.redactor.add(name, process.env[name]);
  return {
    ...action.environment,
    ...Object.fromEntries(recording.variables.map((name) => [name, source[name] as string])),
  };
}

const lineageOf = (call: Call): Call[] => (call.parent ? [...lineageOf(call.parent), call] : [call]);

/** An authorized call's work: its effects, its turn in a sandbox, and what it leaves when it succeeds. */
export class Run {
  readonly effects: Effects;
  readonly results: ResultCache | undefined;
  readonly #call: Call;
  readonly #authority: Authority;
  readonly #execution: Execution;
  readonly #settings: EffectSettings;
  readonly #isUnsandboxed: boolean;
  readonly #isWorkflow: boolean;
  #isOnRecord = false;

  readonly #beforeProgram = (): void => {
    const { run, recording, dryRun } = this.#call;
    const writes = this.#authority.grant.permissions.some(({ kind }) => kind === "fs-write");
    if (!this.#isOnRecord && (this.#isUnsandboxed || (writes && !dryRun)))
      recording.trail.begin({ type: "program", target: run.skill }, true);
    this.#isOnRecord = true;
  };

  constructor(
    call: Call,
    verified: Verified,
    target: Target,
    authority: Authority,
    input: unknown,
    callNested: CallNested,
  ) {
    const { host, setup, options, log, progress, run: usage, dryRun } = call;
    this.#isWorkflow = target.action.body.kind === "workflow";
    // A workflow that is cancelled still has calls to make, to undo its steps.
    const cancellation = this.#isWorkflow ? new Cancellation() : call.cancellation;
    const { grant, secrets, key } = authority;
    const limits = options.inspectPort === undefined ? authority.limits : { ...authority.limits, ...UNTIMED };
    const { cacheMs } = target.action;
    const env = environmentOf(call, target, authority);
    const { simulation } = options;
    const { trail, getAhead } = call.recording;
    const { traceparent } = call;
    const inspectPort = call.parent ? undefined : options.inspectPort;
    const isDryRun = dryRun !== undefined;
    const jail = () => call.jail(verified, target.action);
    this.#call = call;
    this.#authority = authority;
    this.#isUnsandboxed = call.isUnsandboxed(verified);
    this.results =
      cacheMs === undefined || isDryRun || simulation || options.record || inspectPort !== undefined || call.isResumed
        ? undefined
        : new ResultCache(call, authority, cacheMs, input, env);
    const scope = {
      grant,
      limits,
      cancellation,
      usage,
      isDryRun,
      isMocked: simulation !== undefined,
      traffic: trail.traffic,
      traceparent,
      holdsHidden: (text: string) => host.history.redactor.holds(text),
      log,
      config: setup.config,
      cache: host.cache,
      cacheOwner: `${verified.skill.path}\n${call.cwd}\n${options.caller ?? ""}`,
      changes: {
        ...{ home: host.home, trail, input, isDirect: authority.writesDirectly },
        author: () => ({ runs: lineageOf(call).map(({ run }) => run.id), workspace: grant.workspace }),
        // Commands run side by side, as in a shell. A nested call must not wait for a lock that its caller holds.
        locksFiles: () =>
          target.action !== verified.exec &&
          lineageOf(call).reduce((count, { effects }) => count + (effects?.usedChanges?.direct.length ?? 0), 0) === 1,
      },
      blocked:
        isRemote(call) || simulation ? undefined : { input, refuse: (refusal: Refusal) => trail.refuse(refusal) },
      jailing: { jail, baseMounts: baseMountsOf(verified), env, contentCache: host.contentCache },
      call: (reference: string, given: unknown, { step, timeoutMs }: { step?: unknown; timeoutMs?: number }) =>
        callNested(call, reference, given, step instanceof StepCall ? step : undefined, timeoutMs),
      describe: async (reference: string) => (await import("./skill-offers.js")).skillOffers(call, reference),
      hide: host.history.redactor.text,
      models: new CallsModelUse(call, this.results && cacheMs),
      services: {
        added: host.services,
        call: { skill: usage.skill, runId: usage.id, caller: options.caller, idempotencyKey: call.idempotencyKey },
      },
    };
    this.#settings = { skill: usage.skill, dryRun, observations: this.results?.observations, trail, simulation };
    this.effects = call.effects = new Effects(scope, this.#settings);
    const { perform, carryOut } = this.effects;
    const run = simulation?.run ?? {
      id: usage.id,
      traceId: usage.traceId,
      idempotencyKey: call.idempotencyKey,
      dryRun: isDryRun,
    };
    const party = `${isDryRun}${this.#isUnsandboxed}${options.caller ?? ""}`;
    this.#execution = {
      input,
      run,
      grant,
      sandboxKey: key + party,
      party,
      env,
      secrets,
      limits,
      usage,
      cancellation,
      perform,
      carryOut,
      changes: this.effects.changes,
      blocked: scope.blocked,
      beforeProgram: this.#beforeProgram,
      caller: options.caller,
      attachment: options.exec,
      jail,
      log,
      progress,
      runSteps: async (workflow) => (await import("../durable/run-steps.js")).runSteps(call, workflow, this.#execution),
      tape: undefined,
      playback: simulation?.playback,
      timeZone: simulation && (simulation.timeZone ?? "UTC"),
      whileWaiting: getAhead,
      inspectPort,
      traffic: trail.traffic,
      traceparent,
    };
  }

  async findCached(results: ResultCache): Promise<Copy | undefined> {
    const cached = await results.find(this.effects);
    if (cached) this.#call.run.cached = true;
    return cached && { value: cached.output, size: Number.POSITIVE_INFINITY };
  }

  /** Waits for the call's turn, from which its time counts. */
  async admit(): Promise<void> {
    const call = this.#call;
    call.slot = await call.host.admission.acquire(call.parent?.slot ?? call.options.lender, call.cancellation);
    call.deadline = Math.min(call.deadline, performance.now() + this.#authority.limits.timeout);
  }

  /** Holds the call's slot until all of its work has ended, the calls that it left running included. */
  async execute(program: Program): Promise<unknown> {
    const call = this.#call;
    const timer = call.step?.startClock(call.cancellation);
    try {
      call.cancellation.throwIfCancelled();
      if (program.isJailed) this.#noteJailed();
      else if (!this.#isWorkflow) this.#settings.journal = this.#execution.tape = call.recording.startJournal();
      if (!call.dryRun && !call.options.simulation && !call.isResumed && !call.isPart)
        call.recording.cost += call.skill?.contract.cost ?? 0;
      call.recording.returned = await program(this.#execution);
      return call.recording.returned;
    } finally {
      if (timer) clearTimeout(timer);
      const closing = this.effects.close();
      if (call.nested?.size) {
        for (const each of call.nested.keys())
          each.cancellation.cancel(new SkillcellError("cancelled", "The calling skill has ended."));
        await Promise.all(call.nested.values());
      }
      if (closing) await closing;
      if (call.slot) call.host.admission.release(call.slot);
    }
  }

  /** Gives a promise only where files have to land. */
  commit(output: unknown): Promise<void> | undefined {
    this.#execution.cancellation.throwIfCancelled();
    if (this.effects.files === "writes" && !this.#call.dryRun)
      this.#call.recording.writeAhead({ type: "commit", target: "", startMs: this.#call.recording.trail.elapsedMs });
    const finish = () => {
      this.effects.commit();
      this.results?.store(output, this.effects);
    };
    return this.effects.usedChanges?.land().then(finish) ?? void finish();
  }

  /** Keeps a failed call's changes for `runs apply`. Gives the error to report. */
  async holdChanges(error: unknown): Promise<unknown> {
    try {
      return (await this.effects.usedChanges?.hold(error)) ?? error;
    } catch (problem) {
      this.#call.log({ level: "warn", message: `The call's changes could not be held: ${messageOf(problem)}` });
      return error;
    }
  }

  /** What a program does to files is out of sight, so a result that may rest on any is never reused. */
  #noteJailed(): void {
    const { options, run } = this.#call;
    if (options.simulation?.answer || this.#execution.inspectPort !== undefined) {
      throw new SkillcellError(
        "incompatible",
        `\`${run.skill}\` runs in a jail, which has no journal and takes no debugger.`,
        {
          hint: "Only a skill in a cell can be replayed exactly, or inspected.",
        },
      );
    }
    if (this.#isUnsandboxed) run.unsandboxed = true;
    if (this.#isUnsandboxed || this.#authority.grant.permissions.some(isFilePermission)) this.effects.files = "writes";
  }
}
