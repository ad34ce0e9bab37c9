import type { Secret } from "./secrets.js";

const WIDTH = 160;
const LEAD = 60;
const MASK = "****";
/** Hiding each repeat of these would blank out keys and ordinary words, and the gaps would spell the secret out. */
const TOO_COMMON = /^(?:.{0,3}|pass|password)$/i;

/**
 * Returns the part of a line around `index`. Secrets are found in the whole line, so truncation never reveals part of
 * one.
 */
export function snippetOf(line: string, index: number, secrets: Secret[]): string {
  const start = Math.max(0, Math.min(index - LEAD, line.length - WIDTH));
  const end = Math.min(line.length, start + WIDTH);
  const hidden = new Uint8Array(end - start);
  const hide = (from: number, to: number) => hidden.fill(1, Math.max(0, from - start), Math.max(0, to - start));

  for (const secret of secrets) {
    hide(secret.start, secret.end);
    const { value } = secret;
    if (TOO_COMMON.test(value)) continue;
    const from = Math.max(0, start - value.length);
    const near = line.slice(from, end + value.length);
    for (let at = near.indexOf(value); at >= 0; at = near.indexOf(value, at + value.length)) {
      hide(from + at, from + at + value.length);
    }
  }

  const shown = Array.from(hidden, (isHidden, at) => (isHidden ? (hidden[at - 1] ? "" : MASK) : line[start + at]));
  const text = shown.join("").replace(/^[\udc00-\udfff]|[\ud800-\udbff]$/g, "");
  return `${start > 0 ? "…" : ""}${text.trimEnd()}${end < line.length ? "…" : ""}`;
}
