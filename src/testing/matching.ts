import { isRecord } from "../contract/json.js";

/** Keeps only the keys of a value that a pattern has, so that comparing the two ignores the others. */
export function partLike(value: unknown, pattern: unknown): unknown {
  if (Array.isArray(pattern) && Array.isArray(value))
    return value.map((item, at) => (at < pattern.length ? partLike(item, pattern[at]) : item));
  if (!isRecord(pattern) || !isRecord(value)) return value;
  return Object.fromEntries(
    Object.keys(pattern).flatMap((key) =>
      Object.hasOwn(value, key) ? [[key, partLike(value[key], pattern[key])]] : [],
    ),
  );
}
