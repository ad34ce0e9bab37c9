import { toFailure } from "../contract/errors.js";
import { sha256 } from "../disk/files.js";
import { type Effects, hashAnswer, type Observation } from "../effects/effects.js";
import { secretValues } from "../effects/net/secrets.js";
import type { Authority } from "./authorize.js";
import type { Call } from "./call.js";

const OWNER = "results";

/** Whole results, for a manifest's `cache`. One is reused only while every file that it read still gives the same answer. */
export class ResultCache {
  readonly observations: Observation[] = [];
  readonly #call: Call;
  readonly #ttlMs: number;
  readonly #key: string;

  constructor(call: Call, authority: Authority, ttlMs: number, input: unknown, env: Record<string, string>) {
    const secrets = secretValues(authority.grant, call.setup.config);
    this.#call = call;
    this.#ttlMs = ttlMs;
    const { caller, model } = call.options;
    const models = [model, call.setup.config.models];
    this.#key = sha256(
      JSON.stringify([authority.key, authority.reach, caller, env, secrets, models, call.host.cells.timeZone, input]),
    );
  }

  async find(effects: Effects): Promise<{ output: unknown } | undefined> {
    const stored = this.#call.host.cache.get(OWNER, this.#key);
    if (stored === undefined) return undefined;
    const { output, observations } = JSON.parse(stored) as { output: unknown; observations: Observation[] };
    for (const [operation, args, answer] of observations) {
      const now = await effects.perform(operation, args).then(hashAnswer, (error: unknown) => toFailure(error).code);
      if (now === answer) continue;
      this.observations.length = 0;
      return undefined;
    }
    return { output };
  }

  /** A call that wrote files must run each time, and what a called skill saw cannot be looked at again from here. */
  store(output: unknown, effects: Effects): void {
    if (effects.files === "writes" || this.#call.dependsOnNested) return;
    const value = JSON.stringify({ output, observations: this.observations });
    // A call that is answered from here never learns what to hide in its record.
    if (this.#call.host.history.redactor.holds(value) || this.#call.privacy.secretReads) return;
    this.#call.host.cache.set(OWNER, [[this.#key, { value, ttlMs: this.#ttlMs }]]);
  }
}
