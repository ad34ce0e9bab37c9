import type { Caller } from "../callers/callers.js";
import { isRestricted, isSameSkill } from "../callers/own-level.js";
import type { Charge } from "../callers/quota.js";
import { Cancellation } from "../contract/cancellation.js";
import type { Action, Skill } from "../contract/contract.js";
import { SkillcellError } from "../contract/errors.js";
import type { Canary } from "../contract/installation.js";
import { blankRun, type Effect, type LogEntry, type Progress, type RunInfo } from "../contract/result.js";
import type { StepState } from "../contract/workflow.js";
import type { DurableRun } from "../durable/durable-run.js";
import type { Effects } from "../effects/effects.js";
import type { Account } from "../effects/llm/spending.js";
import { newId } from "../history/events.js";
import { Privacy } from "../history/privacy.js";
import { parseTraceparent, spanIdOf, type TraceParent } from "../history/telemetry/settings.js";
import type { Slot } from "../sandbox/admission.js";
import { defaultJail, type ProvenJail } from "../sandbox/jail/backends/jails.js";
import type { Awaited } from "../storage/parked-table.js";
import type { Authority } from "./authorize.js";
import { Feed } from "./feed.js";
import type { Host, Setup } from "./host.js";
import type { CallOptions } from "./options.js";
import { isApprovedUnsandboxed } from "../resolution/reach.js";
import { Recording } from "./recording.js";
import type { Resolution, Target, Verified } from "../resolution/resolver.js";
import type { StepCall, StepScope } from "../durable/step-call.js";

/** One call's state, filled in as it passes each step. */
export class Call {
  readonly host: Host;
  readonly reference: string;
  /** The outermost call's, at every depth. */
  readonly options: CallOptions;
  readonly parent: Call | undefined;
  readonly depth: number;
  readonly run: RunInfo;
  readonly cancellation = new Cancellation();
  /** In a dry run, the effects so far at every depth. */
  readonly dryRun: Effect[] | undefined;
  readonly recording: Recording;
  readonly privacy: Privacy;
  /** The trace that the outermost call joined. */
  readonly trace: TraceParent | undefined;
  /** The same for each attempt at one piece of work. */
  idempotencyKey: string;
  /** Set where the call is a workflow's step. */
  readonly step: StepCall | undefined;
  /** The nearest step of a durable run that the call is, or is under. */
  readonly checkpointed: StepScope | undefined;
  /** The checkpointed workflow run that the call is, or is a part of. */
  durable: DurableRun | undefined;
  /** When it or a call above it runs out of time, by `performance.now()`. A call on another machine is told. */
  deadline: number;
  /** What the calls under it have cost, where no caller was charged for them here. */
  costBelow = 0;
  setup!: Setup;
  resolution: Resolution | undefined;
  skill: Skill | undefined;
  verified: Verified | undefined;
  authority: Authority | undefined;
  effects: Effects | undefined;
  slot: Slot | undefined;
  /** Set where the call went to a version on trial. */
  canary: Canary | undefined;
  modelAccount: Account | undefined;
  /** The nested calls under way, with their ends. */
  nested: Map<Call, Promise<unknown>> | undefined;
  /** Set for a caller that `caller add` made. */
  account: Caller | undefined;
  charge: Charge | undefined;
  /** On the outermost call: the confirmations given at any depth, and the first that nobody was there to give. */
  readonly confirmed: string[] = [];
  awaited: Awaited | undefined;
  /** Whether a nested call failed, needed confirming, or used files or variables. A cached result could not track that. */
  dependsOnNested = false;
  /** Whether a call under it has had an effect outside its sandbox. */
  hasActedBelow = false;
  /** On the outermost call: what was refused at any depth. */
  refused: RunInfo["refused"];
  /** Whether it stands for a workflow's call that goes on, and is recorded, in another process. */
  isElsewhere = false;
  #feed: Feed | undefined;

  constructor(host: Host, reference: string, options: CallOptions, parent?: Call, step?: StepCall) {
    const startedAt = step?.begun?.startedAt ?? Date.now();
    const id = (parent ? step?.begun?.id : options.id) ?? newId(startedAt);
    this.host = host;
    this.reference = reference;
    this.options = options;
    this.parent = parent;
    this.depth = parent ? parent.depth + 1 : (options.depth ?? 0);
    this.deadline = parent?.deadline ?? options.deadline ?? Number.POSITIVE_INFINITY;
    this.dryRun = parent ? parent.dryRun : options.dryRun ? [] : undefined;
    this.step = step;
    this.checkpointed = step?.nest ?? parent?.checkpointed;
    this.durable = parent ? parent.durable : options.resume;
    this.idempotencyKey = (parent ? step?.idempotencyKey : options.idempotencyKey) ?? id;
    this.trace = parent ? parent.trace : parseTraceparent(options.traceparent);
    this.privacy = new Privacy(host.history.redactor, parent?.privacy);
    this.recording = new Recording(this, startedAt);
    const traceId = parent?.run.traceId ?? this.trace?.traceId ?? options.traceId ?? id.replaceAll("-", "");
    this.run = blankRun(id, String(reference), traceId);
  }

  /** Where the call's relative paths start. It is the same at every depth. */
  get cwd(): string {
    const { simulation, cwd } = this.options;
    return cwd ?? simulation?.workspace ?? this.host.cwd;
  }

  readonly log = (said: Omit<LogEntry, "skill">): void => {
    const entry = this.host.history.redactor.value(said);
    const data = { skill: this.run.skill, ...entry };
    const isWithheld = this.#isKeptFromCaller(data.skill);
    // The caller can read this call's record, and a worker has its own record of a nested call's log.
    if (isWithheld && data.skill !== this.run.skill) return;
    // A person may need a link with a token in it, so only the record's copy loses its credentials.
    this.recording.trail.log(this.privacy.credentials.hide(entry));
    if (isWithheld) return;
    this.feed.add({ type: "log", data });
    this.#tell(this.options.onLog, data);
  };

  readonly progress = (update: Omit<Progress, "skill">): void => {
    const data = { skill: this.run.skill, ...this.host.history.redactor.value(update) };
    if (this.#isKeptFromCaller(data.skill)) return;
    this.feed.add({ type: "progress", data });
    this.#tell(this.options.onProgress, data);
  };

  get feed(): Feed {
    this.#feed ??= this.parent?.feed ?? new Feed();
    return this.#feed;
  }

  get outermost(): Call {
    return this.parent?.outermost ?? this;
  }

  showSteps(steps: StepState[]): void {
    const { onSteps } = this.options;
    if (onSteps && !this.parent)
      this.#tell(onSteps, { skill: this.run.skill, steps: this.host.history.redactor.value(steps) });
  }

  /** Whether files or variables went into the output. */
  get dependsOnTheMachine(): boolean {
    return this.effects?.files !== undefined || this.dependsOnNested || Boolean(this.authority?.variables.length);
  }

  /** Whether it takes up a workflow that had begun. */
  get isResumed(): boolean {
    if (this.step?.begun) return true;
    return this.parent ? this.step?.nest?.ending !== undefined : this.options.resume !== undefined;
  }

  /** Whether it is a command or the handler of the prompt that calls it. */
  get isPart(): boolean {
    return this.parent !== undefined && this.reference.startsWith(":");
  }

  /** Only where somebody collects the trace: the header would otherwise tell servers more than they need. */
  get traceparent(): string | undefined {
    if (!this.trace && !this.host.isTraced) return undefined;
    return `00-${this.run.traceId}-${spanIdOf(this.run.id)}-${this.trace?.flags ?? "01"}`;
  }

  /** From here on, the variables that the skill asks for are kept out of records, even if the call never starts. */
  identify(skill: Skill, { name, action }: Target): void {
    this.skill = skill;
    this.privacy.action = action;
    this.run.skill = name;
    this.run.version = skill.contract.version;
    for (const { kind, target } of action.permissions) {
      for (const variable of kind !== "env" ? [] : target ? [target] : (this.setup.config.env ?? []))
        this.privacy.addVariable(variable, process.env[variable]);
    }
  }

  /** Leaving the jail out is the user's choice for this run, or for this very skill. */
  isUnsandboxed(verified: Verified): boolean {
    return this.options.unsandboxed === true || isApprovedUnsandboxed(verified);
  }

  jail(verified: Verified, { isolation }: Action): Promise<ProvenJail> {
    if (!this.isUnsandboxed(verified)) return this.host.jails.get(isolation === "gvisor" ? "gvisor" : defaultJail());
    this.run.unsandboxed = true;
    this.recording.trail.hasActed = true;
    return this.host.jails.get("none");
  }

  /** What a worker relays keeps the name of the skill that said it, which may be a nested one. */
  #isKeptFromCaller(skill: string): boolean {
    const { account, run } = this.outermost;
    return isRestricted(account) && !isSameSkill(skill, run.skill);
  }

  #tell<Event>(listener: ((event: Event) => void) | undefined, event: Event): void {
    try {
      listener?.(event);
    } catch (error) {
      this.cancellation.cancel(new SkillcellError("usage", `A listener of the call threw: ${String(error)}`));
    }
  }
}
