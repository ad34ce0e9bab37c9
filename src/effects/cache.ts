import { SkillcellError } from "../contract/errors.js";
import { limitExceeded } from "../contract/limits.js";
import { formatSize, MB } from "../contract/units.js";
import type { CacheEntry } from "../storage/cache-table.js";
import type { Args, Capability, EffectScope, Resource } from "./operation.js";

const MAX_KEY_LENGTH = 1024;
const MAX_VALUE_BYTES = 16 * MB;

class StagedCache implements Resource {
  readonly #scope: EffectScope;
  readonly #entries = new Map<string, CacheEntry>();
  #heldBytes = 0;

  constructor(scope: EffectScope) {
    this.#scope = scope;
  }

  get(key: string): string | undefined {
    return this.#entries.get(key)?.value ?? this.#scope.cache.get(this.#scope.cacheOwner, key);
  }

  set(key: string, entry: CacheEntry): void {
    this.#heldBytes += entry.value.length - (this.#entries.get(key)?.value.length ?? -(key.length + 128));
    if (this.#heldBytes > this.#scope.limits.memory) throw limitExceeded("memory", this.#scope.limits);
    this.#entries.set(key, entry);
  }

  commit(): void {
    if (this.#entries.size > 0) this.#scope.cache.set(this.#scope.cacheOwner, this.#entries);
  }
}

/** Returns the key encoded as JSON, because a zero byte or a lone surrogate would not survive as SQLite text. */
function keyOf(args: Args): string {
  const key = args.text("key");
  return key.length <= MAX_KEY_LENGTH
    ? JSON.stringify(key)
    : args.refuse("key", `at most ${MAX_KEY_LENGTH} characters long`);
}

/** Cached values are JSON text in both directions, and the host never parses them. */
export const CAPABILITIES: Record<string, Capability> = {
  "cache.get"(args, scope) {
    const key = keyOf(args);
    return { run: () => scope.use(StagedCache).get(key) };
  },

  "cache.set"(args, scope) {
    const key = keyOf(args);
    const entry = { value: args.text("value"), ttlMs: args.has("ttlMs") ? args.count("ttlMs") : undefined };
    if (Buffer.byteLength(entry.value) > MAX_VALUE_BYTES) {
      throw new SkillcellError("skill_failed", `A cached value may be at most ${formatSize(MAX_VALUE_BYTES)}.`);
    }
    if (scope.holdsHidden(key) || scope.holdsHidden(entry.value)) {
      throw new SkillcellError(
        "permission_denied",
        "The skill may not cache the value of a granted variable or a secret.",
        {
          hint: "Those never reach the disk. Cache what follows from the value.",
        },
      );
    }
    return {
      effect: { type: "cache.set", target: args.text("key") },
      run: () => scope.use(StagedCache).set(key, entry),
    };
  },
};
