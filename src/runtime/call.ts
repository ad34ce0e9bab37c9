import { isRestricted, isSameSkill } from "../callers/restricted-view.js";
import { Cancellation } from "../contract/cancellation.js";
import { SkillcellError } from "../contract/errors.js";
import { blankRun, type LogEntry, type Progress, type RunInfo } from "../contract/result.js";
import type { StepState } from "../contract/workflow.js";
import type { StepCall, StepScope } from "../durable/step-call.js";
import type { Account } from "../effects/llm/spending.js";
import { ExecutionMode } from "../effects/mode.js";
import { newId } from "../history/events.js";
import { Privacy } from "../history/privacy.js";
import { parseTraceparent, spanIdOf, type TraceParent } from "../history/telemetry/settings.js";
import type { Uploads } from "../transfer/uploads.js";
import { CallTree } from "./call-tree.js";
import type { Host } from "./host.js";
import type { CallOptions } from "./options.js";
import { Recording } from "./recording.js";
import { NestedCalls } from "./running.js";
import type { Authorized, Reached } from "./stages.js";

/** Where a call stands among others. An outermost call has no `parent`. */
export interface Position {
  /** The calling call, which must be authorized. */
  parent?: Call;
  /** Set where the call is a workflow's step. */
  step?: StepCall;
  /** Given where another process has already named the call. */
  id?: string;
}

const NOT_BEGUN: Reached = {};

/**
 * What is known of a call before any check: its id, its options and its place in a tree of calls. Each stage returns what it
 * finds as a value (`stages.ts`). `advance` keeps the latest of those, for the call's record and for the calls that it makes.
 */
export class Call {
  readonly host: Host;
  readonly reference: string;
  /** The outermost call's options, at every depth. */
  readonly options: CallOptions;
  readonly parent: Call | undefined;
  /** What the parent had reached when it made this call. */
  readonly above: (Authorized & Reached) | undefined;
  readonly depth: number;
  readonly step: StepCall | undefined;
  /** The nearest step of a durable run that this call is, or is under. */
  readonly stepScope: StepScope | undefined;
  /** The same for each attempt at one piece of work. */
  readonly idempotencyKey: string;
  /** The trace that the outermost call joined. */
  readonly trace: TraceParent | undefined;
  readonly mode: ExecutionMode;
  readonly tree: CallTree;
  readonly nested = new NestedCalls();
  readonly cancellation = new Cancellation();
  /** The `run` of the call's result. Sandboxes add their usage to it. */
  readonly run: RunInfo;
  readonly recording: Recording;
  readonly privacy: Privacy;
  /** The start of a run that began before this call: one that is continued from another machine, or resumed to be dropped. */
  readonly keptStart: number | undefined;
  #reached = NOT_BEGUN;
  #modelAccount: Account | undefined;

  constructor(host: Host, reference: string, options: CallOptions, { parent, step, id: givenId }: Position = {}) {
    const dropped = !parent && options.resume?.isCancelled ? options.resume.start : undefined;
    this.keptStart = (step?.begun ?? dropped)?.startedAt;
    const startedAt = this.keptStart ?? Date.now();
    const id = givenId ?? (parent ? step?.begun?.id : options.id) ?? newId(startedAt);
    this.host = host;
    this.reference = reference;
    this.options = options;
    this.parent = parent;
    this.above = parent?.authorized;
    this.depth = parent ? parent.depth + 1 : (options.depth ?? 0);
    this.step = step;
    this.stepScope = step?.scope ?? parent?.stepScope;
    this.idempotencyKey = (parent ? step?.idempotencyKey : options.idempotencyKey) ?? id;
    this.trace = parent ? parent.trace : parseTraceparent(options.traceparent);
    this.mode = parent?.mode ?? ExecutionMode.of(options);
    this.tree = parent?.tree ?? new CallTree(options.resume, options.received?.folder ?? options.uploads);
    this.privacy = new Privacy(host.history.redactor, parent?.privacy);
    this.recording = new Recording(this, startedAt);
    const traceId = parent?.run.traceId ?? this.trace?.traceId ?? options.traceId ?? id.replaceAll("-", "");
    this.run = blankRun(id, String(reference), traceId);
  }

  /** Gives an outermost call the files that its transport has stored since the call was made. Call this before it starts. */
  receive(uploads: Uploads): void {
    this.options.received = uploads;
    this.tree.uploads = uploads.folder;
  }

  /** Notes a stage's result, and returns it. */
  advance<Stage extends Reached>(stage: Stage): Stage {
    this.#reached = stage;
    return stage;
  }

  get reached(): Reached {
    return this.#reached;
  }

  get authorized(): Authorized & Reached {
    if (!this.#reached.authority) throw new Error(`The call of \`${this.reference}\` has not been authorized.`);
    return this.#reached as Authorized;
  }

  /** Whether the work has begun, here or on a worker. A call that failed before that has had no effect. */
  get hasStarted(): boolean {
    return this.#reached.hasStarted === true;
  }

  /** When the calls above this one run out of time, by `performance.now()`. */
  get outerDeadline(): number {
    return this.above?.deadline ?? this.options.deadline ?? Number.POSITIVE_INFINITY;
  }

  get outermost(): Call {
    return this.parent?.outermost ?? this;
  }

  /** Where the call's relative paths start. It is the same at every depth. */
  get cwd(): string {
    return this.options.cwd ?? this.mode.simulation?.workspace ?? this.host.cwd;
  }

  /** The port on which the call waits for a debugger. Only the outermost call does. */
  get inspectPort(): number | undefined {
    return this.parent ? undefined : this.options.inspectPort;
  }

  /** Whether the call continues a workflow that had begun. */
  get isResumed(): boolean {
    if (this.step?.begun) return true;
    return this.parent ? this.step?.scope?.ending !== undefined : this.options.resume !== undefined;
  }

  /** Whether the call is a command or the handler of the prompt that calls it. */
  get isPart(): boolean {
    return this.parent !== undefined && this.reference.startsWith(":");
  }

  /** The turns and tokens that the call and those under it have used, against its limits. */
  get modelAccount(): Account {
    this.#modelAccount ??= { limits: this.authorized.authority.limits, turns: 0, tokens: 0, reserved: new Map() };
    return this.#modelAccount;
  }

  /** The W3C header for the call's requests. It is sent only where somebody collects the trace. */
  get traceparent(): string | undefined {
    if (!this.trace && !this.host.isTraced) return undefined;
    return `00-${this.run.traceId}-${spanIdOf(this.run.id)}-${this.trace?.flags ?? "01"}`;
  }

  readonly log = (said: Omit<LogEntry, "skill">): void => {
    const entry = this.host.history.redactor.value(said);
    const data = { skill: this.run.skill, ...entry };
    const isWithheld = this.#isWithheld(data.skill);
    // The caller can read this call's record, and a worker has its own record of a nested call's log.
    if (isWithheld && data.skill !== this.run.skill) return;
    // A person may need a link with a token in it, so only the record's copy loses its credentials.
    this.recording.trail.log(this.privacy.credentials.hide(entry));
    if (isWithheld) return;
    this.tree.feed.add({ type: "log", data });
    this.#notify(this.options.onLog, data);
  };

  readonly progress = (update: Omit<Progress, "skill">): void => {
    const data = { skill: this.run.skill, ...this.host.history.redactor.value(update) };
    if (this.#isWithheld(data.skill)) return;
    this.tree.feed.add({ type: "progress", data });
    this.#notify(this.options.onProgress, data);
  };

  showSteps(steps: StepState[]): void {
    const { onSteps } = this.options;
    if (onSteps && !this.parent)
      this.#notify(onSteps, { skill: this.run.skill, steps: this.host.history.redactor.value(steps) });
  }

  /** A restricted caller hears only from the skill that it called. An event that a worker relays may be a nested skill's. */
  #isWithheld(skill: string): boolean {
    const { reached, run } = this.outermost;
    return isRestricted(reached.account) && !isSameSkill(skill, run.skill);
  }

  #notify<Event>(listener: ((event: Event) => void) | undefined, event: Event): void {
    try {
      listener?.(event);
    } catch (error) {
      this.cancellation.cancel(new SkillcellError("usage", `A listener of the call threw: ${String(error)}`));
    }
  }
}
