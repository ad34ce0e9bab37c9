/** From the most to the least severe. */
export const SEVERITIES = ["blocking", "warning", "note"] as const;
export type Severity = (typeof SEVERITIES)[number];

/** One piece of evidence. `file` and `message` are safe to print, because their hidden characters are spelled out. */
export interface Finding {
  rule: string;
  severity: Severity;
  /** Relative to the skill's folder, with `/`. */
  file: string;
  line: number;
  message: string;
}

/** A finding, with the facts that reports need and users do not read. */
export interface Detection {
  finding: Finding;
  /** The file's real name. */
  path: string;
  /** A hash of the rule, the file and all the evidence. It stays the same when the evidence moves to another line. */
  fingerprint: string;
}

const MAX_QUOTE = 120;
/** Control, format and private characters, separators other than the space, and all else that is drawn as nothing. */
const UNSEEN = /[\p{Cc}\p{Cf}\p{Co}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800]|[^\P{Zs} ]/gu;

export function isAtLeast(severity: Severity, threshold: Severity): boolean {
  return SEVERITIES.indexOf(severity) <= SEVERITIES.indexOf(threshold);
}

/** Spells out each character that a terminal would hide or obey, as `<U+202E>`. */
export function visible(text: string): string {
  const spelled = (character: string) => character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0");
  return text.replace(UNSEEN, (character) => `<U+${spelled(character)}>`);
}

/** Quotes a skill's text on one short line. */
export function quote(text: string): string {
  const line = text.replace(/[ \t\n]+/g, " ").trim();
  const start = [...line.slice(0, 2 * MAX_QUOTE)].slice(0, MAX_QUOTE).join("");
  return `"${visible(start)}${start.length < line.length ? "…" : ""}"`;
}

export function findingInWords({ rule, severity, file, line, message }: Finding): string {
  return `${severity}: ${file}:${line}: ${message} [${rule}]`;
}

/** The findings of a new version that the old one lacks. A second copy of old evidence counts as new. */
export function newSince(before: Detection[], after: Detection[]): Detection[] {
  const left = new Map<string, number>();
  for (const { fingerprint } of before) left.set(fingerprint, (left.get(fingerprint) ?? 0) + 1);
  return after.filter(({ fingerprint }) => {
    const count = left.get(fingerprint) ?? 0;
    left.set(fingerprint, count - 1);
    return count <= 0;
  });
}
