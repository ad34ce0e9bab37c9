import type { Passage } from "./content.js";
import type { Severity } from "./finding.js";

/** What a rule found. */
export interface Match {
  /** The offset in the passage. */
  at: number;
  message: string;
  /** All of the text that matched, of which the message may quote only the start. */
  evidence: string;
}

/** The paths of the files and folders that a skill ships. */
export interface ReviewedFiles {
  has(path: string): boolean;
}

/** A rule is a pure function of a file's text or bytes. A note has neither, since `notes.ts` finds those. */
export interface Rule {
  severity: Severity;
  summary: string;
  inText?(passage: Passage, shipped: ReviewedFiles): Iterable<Match>;
  /** Returns the message, if the rule holds for the whole file. */
  inFile?(path: string, bytes: Buffer): string | undefined;
}

/** The matches of a global pattern. `describe` returns `undefined` for one that is harmless. */
export function* matchesOf(
  text: string,
  pattern: RegExp,
  describe: (match: RegExpExecArray) => string | undefined,
): Generator<Match> {
  for (const match of text.matchAll(pattern)) {
    const message = describe(match);
    if (message !== undefined) yield { at: match.index, message, evidence: match[0] };
  }
}

/** The text around an offset, within its line. */
export function lineAround(text: string, at: number, before = 40, after = 200): string {
  const start = text.slice(Math.max(0, at - before), at);
  return start.slice(start.lastIndexOf("\n") + 1) + text.slice(at, at + after).split("\n", 1)[0];
}
