import { randomUUID } from "node:crypto";
import { Cancellation } from "../contract/cancellation.js";
import type { Action, Skill } from "../contract/contract.js";
import { SkillcellError } from "../contract/errors.js";
import type { Effect, LogEntry, Progress, RunInfo } from "../contract/result.js";
import type { Slot } from "../sandbox/admission.js";
import { defaultJail, type ProvenJail } from "../sandbox/jail/jails.js";
import type { Authority } from "./authorize.js";
import type { Host, Setup } from "./host.js";
import type { CallOptions } from "./options.js";
import { currentApproval } from "./reach.js";
import type { Verified } from "./resolution.js";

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
  setup!: Setup;
  skill: Skill | undefined;
  authority: Authority | undefined;
  slot: Slot | undefined;
  /** The nested calls under way, with their ends. */
  nested: Map<Cancellation, Promise<unknown>> | undefined;
  /** Whether a nested call failed, needed confirming, or used files or variables. A cached result could not track that. */
  dependsOnNested = false;

  constructor(host: Host, reference: string, options: CallOptions, parent?: Call) {
    const id = randomUUID();
    this.host = host;
    this.reference = reference;
    this.options = options;
    this.parent = parent;
    this.depth = parent ? parent.depth + 1 : 0;
    this.dryRun = parent ? parent.dryRun : options.dryRun ? [] : undefined;
    const traceId = parent?.run.traceId ?? id.replaceAll("-", "");
    this.run = { id, traceId, skill: String(reference), version: "", durationMs: 0, cpuMs: 0, peakMemoryKb: 0 };
  }

  readonly log = (entry: Omit<LogEntry, "skill">): void => this.#tell(this.options.onLog, entry);
  readonly progress = (update: Omit<Progress, "skill">): void => this.#tell(this.options.onProgress, update);

  /** Leaving the jail out is the user's choice for this run, or for this very skill. */
  isUnsandboxed(verified: Verified): boolean {
    return this.options.unsandboxed === true || currentApproval(verified)?.unsandboxed === true;
  }

  jail(verified: Verified, { isolation }: Action): Promise<ProvenJail> {
    if (!this.isUnsandboxed(verified)) return this.host.jails.get(isolation === "gvisor" ? "gvisor" : defaultJail());
    this.run.unsandboxed = true;
    return this.host.jails.get("none");
  }

  #tell<Event>(listener: ((event: Event & { skill: string }) => void) | undefined, event: Event): void {
    try {
      listener?.({ skill: this.run.skill, ...event });
    } catch (error) {
      this.cancellation.cancel(new SkillcellError("usage", `A listener of the call threw: ${String(error)}`));
    }
  }
}
