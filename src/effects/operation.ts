import type { ChangeContext } from "../changes/call-changes.js";
import type { Cancellation } from "../contract/cancellation.js";
import { SkillcellError } from "../contract/errors.js";
import type { Limits } from "../contract/limits.js";
import type { Answer, ToolOffer, Turn, TurnNote } from "../contract/model.js";
import type { EffectFacts, Traffic } from "../contract/record.js";
import type { LogEntry, Usage } from "../contract/result.js";
import type { Service, ServiceCall } from "../contract/service.js";
import type { ContentCache } from "../disk/content-cache.js";
import type { Config } from "../policy/config.js";
import type { Grant } from "../policy/grant.js";
import type { ProvenJail } from "../sandbox/jail/backends/jails.js";
import type { BaseMounts } from "../sandbox/jail/files/mount-plan.js";
import type { ServedCall } from "../sandbox/jail/request.js";
import type { JailEffects } from "../sandbox/jail/supervision.js";
import type { CacheTable } from "../storage/cache-table.js";
import type { Account } from "./llm/spending.js";

/** What a call holds open or has staged, for one capability. */
export interface Resource {
  /** Runs after the call has succeeded and its changes to files have landed. */
  commit?(): void;
  /** Runs when the call ends, on success or failure. A returned promise is awaited. */
  close?(): unknown;
}

export function callEnded(): SkillcellError {
  return new SkillcellError("cancelled", "The call has ended.");
}

export interface ModelUse {
  /** The one model that the user picked. */
  chosen: string | undefined;
  /** How long a turn may be reused. */
  cacheMs: number | undefined;
  /** The call's own account, then those of its ancestors. */
  accounts(): Account[];
  /** Puts a turn, with its tokens and its cost, on the call's record. */
  note(facts: TurnNote, turn: Turn, answer: Answer): void;
}

/** An entry point as a model's tool. With `isWrapped`, the skill's input is the tool's field `input`. */
export type SkillOffer = ToolOffer & { reference: string; isWrapped: boolean };

/** All that a capability knows of the call that it serves. */
export interface EffectScope {
  grant: Grant;
  limits: Limits;
  cancellation: Cancellation;
  usage: Usage;
  isDryRun: boolean;
  /** Set in a test, where no request leaves and no secret has a value. */
  isMocked: boolean;
  traffic: Traffic;
  traceparent: string | undefined;
  /** Whether a text contains the value of a granted variable or a secret. */
  holdsHidden(text: string): boolean;
  /** Redacts the values of granted variables and secrets. */
  hide(text: string): string;
  log(entry: Omit<LogEntry, "skill">): void;
  changes: ChangeContext;
  /**
   * Collects the paths that a jail hid from a program. Absent for a remote caller, who must not learn which paths
   * exist.
   */
  blocked: ServedCall["blocked"];
  jailEffects: JailEffects;
  /** What this call needs to run a program in a jail. */
  jailSetup: {
    jail(): Promise<ProvenJail>;
    baseMounts: BaseMounts;
    env: Record<string, string>;
    contentCache: ContentCache;
  };
  /** Runs an operation that the host created, with the same recording and mocking as a skill's request. */
  carryOut(make: (scope: EffectScope) => Operation, name?: string, values?: Record<string, unknown>): Promise<unknown>;
  config: Config;
  cache: CacheTable;
  /** Names the skill, its caller and the workspace. */
  cacheOwner: string;
  /**
   * Returns the output of a nested call, or throws its error. `step` holds a workflow step's options, which a sandbox
   * cannot forge.
   */
  call(reference: string, input: unknown, options: { step?: unknown; timeoutMs?: number }): Promise<unknown>;
  /** Lists the entry points that a skill reference covers. */
  describe(reference: string): Promise<SkillOffer[]>;
  models: ModelUse;
  /** The services that the embedding program added, and the facts about the call that a service receives. */
  services: { added: Record<string, Service>; call: Omit<ServiceCall, "signal"> };
  /** Returns the call's single instance of a class, and creates it on first use. The class may implement `Resource`. */
  use<Kind extends object>(kind: new (scope: EffectScope) => Kind): Kind;
}

/** A request that has passed its checks, and has not yet been carried out. */
export interface Operation {
  /** Describes the outside effect, for the record and for a dry run's list. */
  effect?: EffectFacts;
  /** Set where the answer depends on files, or changes them. */
  files?: "reads" | "writes";
  run(): unknown;
  /** Replaces `run` in a dry run. Staged operations need no replacement. */
  pretend?(): unknown;
}

/** The handler of one kind of request. It checks the request against the grant, and returns the operation to run. */
export type Capability = (args: Args, scope: EffectScope) => Operation;

/** A request's arguments, which come from the skill and may be anything. */
export class Args {
  readonly #operation: string;
  readonly #values: Record<string, unknown>;

  constructor(operation: string, values: Record<string, unknown>) {
    this.#operation = operation;
    this.#values = values;
  }

  any(name: string): unknown {
    return this.#values[name];
  }

  has(name: string): boolean {
    return this.#values[name] !== undefined && this.#values[name] !== null;
  }

  text(name: string): string {
    const value = this.#values[name];
    return typeof value === "string" ? value : this.refuse(name, "a string");
  }

  count(name: string): number {
    const value = this.#values[name];
    return typeof value === "number" && value >= 0 && value <= Number.MAX_SAFE_INTEGER
      ? Math.ceil(value)
      : this.refuse(name, "a number, zero or more");
  }

  bytes(name: string): Uint8Array {
    const value = this.#values[name];
    if (typeof value === "string") return Buffer.from(value);
    return value instanceof Uint8Array ? value : this.refuse(name, "a string or a Uint8Array");
  }

  refuse(name: string, expected: string): never {
    throw new SkillcellError(
      "skill_failed",
      `The skill called \`${this.#operation}\` wrongly: \`${name}\` must be ${expected}.`,
    );
  }
}
