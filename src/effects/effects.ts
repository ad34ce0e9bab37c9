import { CallChanges } from "../changes/call-changes.js";
import { SkillcellError, toFailure } from "../contract/errors.js";
import type { Sender } from "../contract/messages.js";
import type { EffectFacts, EffectRecord, EffectTrail } from "../contract/record.js";
import { sha256 } from "../disk/files.js";
import { NotGranted } from "../policy/grant.js";
import type { CannedResponse, ProxyRequest, Route } from "../sandbox/jail/network/route.js";
import type { JailEffects } from "../sandbox/jail/supervision.js";
import { loadCapability, loadedCapability } from "./families.js";
import { type ExecutionMode, SESSION_CALL } from "./mode.js";
import { Args, callEnded, type EffectScope, type Operation, type Resource } from "./operation.js";
import { isQueued, RequestQueue } from "./request-queue.js";

/*
 * An effect is anything that a skill does outside its sandbox. Each request takes these steps:
 *
 * 1. `Effects.perform` receives the operation's name and its untrusted arguments. File and cache requests wait in a
 *    `RequestQueue`.
 * 2. `families.ts` finds the `Capability` for that name. The capability checks the arguments and the grant, and returns
 *    an `Operation` without running it.
 * 3. `Effects.carryOut` records the operation, then runs it or the substitute that a dry run or a test supplies.
 *
 * An exact replay skips the second step, and answers from the journal.
 *
 * A capability holds per-call state, such as open connections, in a `Resource`, which is closed when the call ends.
 */

/** A file read and the hash of its result. A cached result is reused only while every observation still holds. */
export type Observation = [operation: string, args: Record<string, unknown>, answer: string];

export function hashAnswer(value: unknown): string {
  return sha256(value instanceof Uint8Array ? value : (JSON.stringify(value) ?? ""));
}

/** These operations are staged: they take effect only when the call commits. */
const STAGED = /^(?:fs|cache)\./;

function targetOf(values: Record<string, unknown>): string {
  const target =
    values.path ?? values.pattern ?? values.url ?? values.host ?? values.program ?? values.skill ?? values.service;
  return typeof target === "string" ? target : "";
}

interface EffectSettings {
  skill: string;
  mode: ExecutionMode;
  /** Collects the call's file reads. Set only when the result may be cached. */
  observations: Observation[] | undefined;
  trail: EffectTrail;
}

interface RequestJournal {
  watch(operation: string, args: Record<string, unknown>, answer: Promise<unknown>): void;
}

/** Every effect of one call passes through this object. */
export class Effects implements JailEffects {
  /** Whether the call has read or written files. "writes" takes precedence. */
  files: Operation["files"];
  /** Whether a dry run has given the skill a made-up answer. */
  isSimulated = false;
  readonly #scope: EffectScope;
  readonly #settings: EffectSettings;
  #resources: Map<unknown, Resource> | undefined;
  #journal: RequestJournal | undefined;
  #isOver = false;

  constructor(scope: Omit<EffectScope, "use" | "carryOut" | "jailEffects">, settings: EffectSettings) {
    const use = <Kind extends object>(kind: new (scope: EffectScope) => Kind) => this.#use(kind);
    this.#settings = settings;
    this.#scope = Object.assign(scope, { use, carryOut: this.carryOut, jailEffects: this });
  }

  get blocked(): EffectScope["blocked"] {
    return this.#scope.blocked;
  }

  /** Adds each later request and its answer to a journal, for replay. */
  keepJournal(journal: RequestJournal): void {
    this.#journal = journal;
  }

  async connect(request: ProxyRequest, method: string): Promise<Route | CannedResponse> {
    const { connection } = await import("./net/connect.js");
    return (await this.carryOut((scope) => connection(scope, request, method))) as Route | CannedResponse;
  }

  async noteDiscarded(effect: EffectFacts): Promise<void> {
    await this.carryOut(() => ({ effect, run: () => undefined }));
  }

  readonly perform = (name: string, values: Record<string, unknown>, sender?: Sender): Promise<unknown> => {
    const { simulation } = this.#settings.mode;
    if (simulation?.answer)
      return this.carryOut(() => ({ run: () => simulation.answer?.(name, values) }), name, values);
    const work = async () => {
      const capability = loadedCapability(name) ?? (await loadCapability(name));
      return this.carryOut((scope) => capability(new Args(name, values), scope), name, values);
    };
    const answer = isQueued(name) ? this.#use(RequestQueue).take(name, work, sender) : work();
    this.#journal?.watch(name, values, answer);
    return answer;
  };

  /** The requests of `work` depend on earlier calls, so a journal holds only its outcome, and a replay returns that. */
  asSessionCall(work: () => Promise<unknown>): Promise<unknown> {
    const answer = this.#settings.mode.simulation?.answer?.(SESSION_CALL, {}) ?? work();
    this.#journal?.watch(SESSION_CALL, {}, answer);
    return answer;
  }

  readonly carryOut = async (
    make: (scope: EffectScope) => Operation,
    name = "",
    values: Record<string, unknown> = {},
  ): Promise<unknown> => {
    this.#scope.cancellation.throwIfCancelled();
    if (this.#isOver) throw callEnded();
    const { skill, mode, observations, trail } = this.#settings;
    const { planned, simulation } = mode;
    let record: EffectRecord | undefined;
    let isRead = name.startsWith("fs.");
    try {
      const operation = make(this.#scope);
      isRead = operation.files === "reads";
      if (this.files !== "writes") this.files = operation.files ?? this.files;
      if (operation.effect) planned?.push({ skill, ...operation.effect });
      const substitute =
        simulation?.replace?.(name, values, operation.effect, this.#scope) ?? (planned && operation.pretend);
      if (substitute && substitute === operation.pretend) this.isSimulated = true;
      const facts =
        operation.effect ?? (isRead && !values.offset ? { type: "fs.read", target: targetOf(values) } : undefined);
      if (facts) record = trail.begin(facts, !substitute && !STAGED.test(facts.type));
      const value = await (substitute ?? operation.run)();
      if (record) trail.end(record);
      if (isRead) observations?.push([name, values, hashAnswer(value)]);
      return value;
    } catch (error) {
      if (
        error instanceof SkillcellError &&
        error.code === "permission_denied" &&
        (name !== "call" || !error.details.skill)
      )
        record ??= trail.begin(
          { type: name || "connect", target: targetOf(values) || String(error.details.resource ?? "") },
          false,
        );
      if (error instanceof NotGranted) trail.refuse(error.refusal);
      if (record) trail.end(record, toFailure(error));
      if (isRead) this.files ??= "reads";
      if (isRead) observations?.push([name, values, toFailure(error).code]);
      if (error instanceof SkillcellError && error.code === "resource_exhausted" && name !== "call") {
        this.#scope.cancellation.cancel(error);
      }
      throw error;
    }
  };

  /** Returns the call's changes to files, and creates the tracker on first use. */
  readonly changes = (): CallChanges => this.#use(CallChanges);

  /** The call's changes to files, or undefined if the call has touched none. */
  get usedChanges(): CallChanges | undefined {
    return this.#resources?.get(CallChanges) as CallChanges | undefined;
  }

  /** Commits the staged state other than files, such as cache entries. */
  commit(): void {
    if (this.#settings.mode.isDryRun) return;
    for (const resource of this.#resources?.values() ?? []) resource.commit?.();
  }

  /** Refuses further requests, and ends those in progress. */
  close(): Promise<unknown> | undefined {
    const staging = (this.#resources?.get(RequestQueue) as RequestQueue | undefined)?.finish();
    if (staging) return staging.then(() => this.close());
    this.#isOver = true;
    return this.#resources && Promise.all(Array.from(this.#resources.values(), (resource) => resource.close?.()));
  }

  #use<Kind extends object>(kind: new (scope: EffectScope) => Kind): Kind {
    this.#resources ??= new Map();
    const resource = (this.#resources.get(kind) as Kind | undefined) ?? new kind(this.#scope);
    this.#resources.set(kind, resource);
    return resource;
  }
}
