export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Returns `undefined` for a text that is not JSON. */
export function tryParse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Sets an own property, even one named `__proto__`. */
export function setOwn(target: object, key: string | number, value: unknown): void {
  if (key !== "__proto__") (target as Record<string | number, unknown>)[key] = value;
  else Object.defineProperty(target, key, { value, enumerable: true, writable: true, configurable: true });
}

/** A place in a value, as a person would write it: `files[0].path`. */
export function formatPath(path: readonly PropertyKey[]): string {
  return path.map((key, at) => (typeof key === "number" ? `[${key}]` : `${at > 0 ? "." : ""}${String(key)}`)).join("");
}

export function pointerToPath(pointer: string): (string | number)[] {
  const keys = pointer.split("/").slice(1);
  return keys.map((key) => (/^\d+$/.test(key) ? Number(key) : key.replaceAll("~1", "/").replaceAll("~0", "~")));
}

export class NotJson extends Error {
  readonly tooLarge: boolean;

  constructor(message: string, tooLarge = false) {
    super(message);
    this.tooLarge = tooLarge;
  }
}

interface JsonBounds {
  depth: number;
  size: number;
  /** How a string is measured. The default, its length, is quick and never more than its size in bytes. */
  measure?(text: string): number;
}

/**
 * Copies a value as plain JSON data, and returns its rough size. A `BigInt` becomes a decimal string, a `Map` an object,
 * a `Set` an array and a `Date` an ISO string. What JSON would silently turn into `null` or `{}` is a `NotJson`.
 */
export function toJson(root: unknown, bounds: JsonBounds): { value: unknown; size: number } {
  const path: (string | number)[] = [];
  const parents: object[] = [];
  let size = 0;

  function refuse(problem: string): never {
    throw new NotJson(`${path.length > 0 ? `\`${formatPath(path.slice(0, 8))}\`` : "the value"} ${problem}`);
  }

  function count(amount: number): void {
    size += amount;
    if (size > bounds.size) throw new NotJson("the value is too large", true);
  }

  function copy(value: unknown): unknown {
    count(typeof value === "string" ? (bounds.measure?.(value) ?? value.length) + 2 : 2);
    if (typeof value === "string" || typeof value === "boolean") return value;
    if (typeof value === "number") return Number.isFinite(value) ? value : refuse(`is ${value}`);
    if (typeof value === "bigint") return copy(value.toString());
    if (value === null || value === undefined) return null;
    if (typeof value !== "object") return refuse(`is a ${typeof value}`);
    if (parents.length >= bounds.depth) {
      const cycle = parents.findIndex((parent, at) => parents.indexOf(parent) < at);
      if (cycle < 0) refuse(`nests more than ${bounds.depth} levels deep`);
      path.length = cycle;
      refuse("is a cycle: it holds itself");
    }
    parents.push(value);
    const result = copyObject(value);
    parents.pop();
    return result;
  }

  function copyAt(key: string | number, value: unknown): unknown {
    path.push(key);
    const result = copy(value);
    path.pop();
    return result;
  }

  function copyObject(value: object): unknown {
    if (Array.isArray(value)) {
      const items: unknown[] = [];
      for (let at = 0; at < value.length; at++) items.push(copyAt(at, value[at]));
      return items;
    }
    if (value instanceof Set) return copyObject([...value]);
    if (Object.getPrototypeOf(value) !== Object.prototype) {
      if (value instanceof Date && Number.isNaN(value.getTime())) refuse("is an invalid date");
      if (ArrayBuffer.isView(value) || value instanceof ArrayBuffer) refuse("is binary data; encode it as base64");
      if (value instanceof Promise) refuse("is a promise; an `await` is missing");
      if (value instanceof Error)
        return copyEntries([["name", value.name], ["message", value.message], ...Object.entries(value)]);
      if (value instanceof Map) return copyEntries(value);
    }
    if ("toJSON" in value && typeof value.toJSON === "function") return copy(value.toJSON());
    const result = {};
    for (const key of Object.keys(value)) copyInto(result, key, (value as Record<string, unknown>)[key]);
    return result;
  }

  function copyInto(result: object, key: string, item: unknown): void {
    if (item === undefined || typeof item === "function") return;
    count(key.length + 3);
    setOwn(result, key, copyAt(key, item));
  }

  function copyEntries(entries: Iterable<[unknown, unknown]>): object {
    const result = {};
    for (const [key, item] of entries) {
      if (typeof key === "object" && key !== null) refuse("is a map with an object as a key");
      copyInto(result, String(key), item);
    }
    return result;
  }

  return { value: copy(root), size };
}

/** JSON that is the same whatever the order of a value's keys. */
export function sortedJson(value: unknown): string {
  return JSON.stringify(value, (_key, each: unknown) =>
    isRecord(each) ? Object.fromEntries(Object.entries(each).sort(([a], [b]) => (a < b ? -1 : 1))) : each,
  );
}
