import { toFailure } from "../contract/errors.js";
import { sha256 } from "../disk/files.js";
import { type Effects, hashAnswer, type Observation } from "../effects/effects.js";
import type { CacheTable } from "../storage/cache-table.js";

const OWNER = "results";

/** One call's entry for a manifest's `cache`. A result is reused only while every file that it read gives the same answer. */
export class ResultCache {
  /** What the call has read of files. `Effects` adds to it. */
  readonly observations: Observation[] = [];
  readonly #table: CacheTable;
  readonly #ttlMs: number;
  readonly #key: string;

  /** `inputs` has all that the result may depend on, other than files. */
  constructor(table: CacheTable, ttlMs: number, inputs: unknown[]) {
    this.#table = table;
    this.#ttlMs = ttlMs;
    this.#key = sha256(JSON.stringify(inputs));
  }

  async find(effects: Effects): Promise<{ output: unknown } | undefined> {
    const stored = this.#table.get(OWNER, this.#key);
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

  /** A result that holds a hidden value is not stored, because a call that got it from here would not know to hide it. */
  store(output: unknown, redactor: { holds(text: string): boolean }): void {
    const value = JSON.stringify({ output, observations: this.observations });
    if (!redactor.holds(value)) this.#table.set(OWNER, [[this.#key, { value, ttlMs: this.#ttlMs }]]);
  }
}
