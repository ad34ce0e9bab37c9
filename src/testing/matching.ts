import { isRecord } from "../contract/json.js";

/** The part of a value that a pattern speaks of, so that comparing the two ignores the keys that the pattern leaves out. */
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

export function matchesWildcard(pattern: string, text: string): boolean {
  const [first = "", ...rest] = pattern.split("*");
  const last = rest.pop();
  if (last === undefined) return pattern === text;
  let at = text.startsWith(first) ? first.length : -1;
  for (const part of rest) at = at < 0 || !text.includes(part, at) ? -1 : text.indexOf(part, at) + part.length;
  return at >= 0 && text.slice(at).endsWith(last);
}
