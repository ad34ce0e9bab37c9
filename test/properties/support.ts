import fc from "fast-check";
import { vi } from "vitest";
import { SkillcellError } from "../../src/contract/errors.js";

/** `FUZZ=100` makes a hundred times as many cases, from a new seed. A failure prints the seed that repeats it. */
const FUZZ = Number(process.env.FUZZ ?? 0);
if (FUZZ) vi.setConfig({ testTimeout: 3_600_000 });

export const runs = (count) => (FUZZ ? { numRuns: count * FUZZ } : { numRuns: count, seed: 20260101 });

/** The work's value, or nothing where it gave a coded error. Any other error fails the test. */
export function unlessRefused(work) {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof SkillcellError)) throw error;
  }
}

export const anyText = fc.oneof(
  fc.string(),
  fc.string({ unit: "binary" }),
  fc.constantFrom("__proto__", "constructor", "", "0", "-x"),
);
export const joined = (pieces, glue = "", maxLength = 8) =>
  fc.array(fc.constantFrom(...pieces), { maxLength }).map((parts) => parts.join(glue));

/** A text after a few slips of the hand. */
export function damaged(texts, slips) {
  const slip = fc.tuple(fc.nat(), fc.nat(12), fc.constantFrom("", ...slips));
  return fc
    .tuple(fc.constantFrom(...texts), fc.array(slip, { minLength: 1, maxLength: 4 }))
    .map(([first, edits]) =>
      edits.reduce(
        (text, [at, cut, put]) =>
          text.slice(0, at % (text.length + 1)) + put + text.slice((at % (text.length + 1)) + cut),
        first,
      ),
    );
}
