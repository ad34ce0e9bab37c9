/** Names one kind of cached value, and the type of object that it is derived from. It holds no data itself. */
export class CacheKind<Key, Value> {
  declare readonly entry: [Key, Value];
}

const MAX_NAMED_ENTRIES = 1000;

/**
 * Owns every value that is derived from skills and settings: verified files, prepared programs, validators, grants and
 * lists of tools. There is one `Caches` for each reading of the configuration, so a change to a setting drops them all.
 *
 * An entry is keyed by the immutable object that it was derived from. When files change, the lookup of a skill returns a new
 * object, and the entries of the old one are collected with it.
 *
 * @example
 * const PROGRAMS = new CacheKind<Target, Program>();
 * const program = setup.caches.of(PROGRAMS).get(target);
 */
export class Caches {
  readonly #tables = new Map<object, unknown>();

  of<Key extends object, Value>(kind: CacheKind<Key, Value>): WeakMap<Key, Value> {
    if (!this.#tables.has(kind)) this.#tables.set(kind, new WeakMap());
    return this.#tables.get(kind) as WeakMap<Key, Value>;
  }

  /** Returns the cached value for a key, and makes it first if there is none. */
  remember<Key extends object, Value>(kind: CacheKind<Key, Value>, key: Key, make: () => Value): Value {
    const table = this.of(kind);
    const known = table.get(key);
    if (known !== undefined) return known;
    const value = make();
    table.set(key, value);
    return value;
  }

  /** A table whose keys are strings. Nothing collects its entries, so it is emptied when it is full. */
  named<Value>(kind: CacheKind<string, Value>): Map<string, Value> {
    if (!this.#tables.has(kind)) this.#tables.set(kind, new Map());
    const table = this.#tables.get(kind) as Map<string, Value>;
    if (table.size >= MAX_NAMED_ENTRIES) table.clear();
    return table;
  }
}
