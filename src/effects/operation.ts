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
import type { ServedCall } from "../sandbox/jail/confinement.js";
import type { BaseMounts } from "../sandbox/jail/files/mount-plan.js";
import type { JailEffects } from "../sandbox/jail/supervision.js";
import type { CacheTable } from "../storage/cache-table.js";
import type { Account } from "./llm/spending.js";

/** What a call holds open or has staged, for one capability. */
export interface Resource {
  /** The call has succeeded, and its changes to files have landed. */
  commit?(): void;
  /** The call is over, either way. A promise that this gives is awaited. */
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
  /** The call's own, then those of the calls above it. */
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
  /** Whether a text has the value of a granted variable or a secret in it. */
  holdsHidden(text: string): boolean;
  /** Puts marks in place of those values. */
  hide(text: string): string;
  log(entry: Omit<LogEntry, "skill">): void;
  changes: ChangeContext;
  /** Where to note the paths that a jail kept from a program. Absent for a remote caller, who must not learn which exist. */
  blocked: ServedCall["blocked"];
  jailEffects: JailEffects;
  /** What a program of this call's is run with. */
  jailSetup: {
    jail(): Promise<ProvenJail>;
    baseMounts: BaseMounts;
    env: Record<string, string>;
    contentCache: ContentCache;
  };
  /** Passes an operation of the host's own making through the same point as a skill's request. */
  carryOut(make: (scope: EffectScope) => Operation, name?: string, values?: Record<string, unknown>): Promise<unknown>;
  config: Config;
  cache: CacheTable;
  /** Names the skill, its caller and the workspace. */
  cacheOwner: string;
  /** Gives the output of a nested call, or throws its error. `step` is a workflow's terms, which no sandbox can make. */
  call(reference: string, input: unknown, options: { step?: unknown; timeoutMs?: number }): Promise<unknown>;
  /** The entry points that a reference opens. */
  describe(reference: string): Promise<SkillOffer[]>;
  models: ModelUse;
  /** What the embedding program added, and what a service is told of the call. */
  services: { added: Record<string, Service>; call: Omit<ServiceCall, "signal"> };
  /** The call's one instance of a class, which may be a `Resource`. */
  use<Kind extends object>(kind: new (scope: EffectScope) => Kind): Kind;
}

/** A request that has passed its checks, and has not yet been carried out. */
export interface Operation {
  /** What it does to the world. A dry run lists this. */
  effect?: EffectFacts;
  /** Set where the answer depends on files, or changes them. */
  files?: "reads" | "writes";
  run(): unknown;
  /** Stands in for `run` in a dry run. Staged operations need none. */
  pretend?(): unknown;
}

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
