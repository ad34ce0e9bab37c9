import { malformed, truncated } from "./errors.js";
import type { ChangedFile } from "./headers.js";
import type { Lines } from "./lines.js";
import { findRisks, type Risk } from "./risks.js";

export interface Findings {
  risks: Risk[];
  isScanned: boolean;
  /** The last changed line that has no line end. */
  unendedLine?: string;
}

export const HUNK_HEADER = /^@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;
/** A change after a hunk's last line. `--` may start the next header or a mail's signature, and `~` is a word diff's. */
const SURPLUS = /^(?:\+|-(?!-)|~$)/;
const NON_ASCII = /[\u0080-\uffff]/;
const DEFAULT_CONTEXT = 3;

function utf8Length(line: string): number {
  let bytes = line.length;
  if (!NON_ASCII.test(line)) return bytes;
  for (let at = 0; at < line.length; at++) {
    const code = line.charCodeAt(at);
    if (code >= 0x80) bytes += code < 0x800 || (code >= 0xd800 && code <= 0xdfff) ? 1 : 2;
  }
  return bytes;
}

/**
 * Counts a file's hunks into it, and scans its added lines while the change is within `maxBytes`. The counts in a hunk's
 * header say where it ends, so no content is ever taken for a header.
 */
export function readHunks(lines: Lines, file: ChangedFile, maxBytes: number, warnings: Set<string>): Findings {
  const findings: Findings = { risks: [], isScanned: true };
  let bytes = 0;

  function takeChange(line: string, lineNumber: number): void {
    if (line[0] === "+") file.added_lines++;
    else file.deleted_lines++;
    if (findings.isScanned) bytes += utf8Length(line);
    findings.isScanned = bytes <= maxBytes;
    if (findings.isScanned && line[0] === "+") findRisks(line.slice(1), file.path, lineNumber, findings.risks);
  }

  function readHunk(oldLeft: number, newLeft: number, newEnd: number): void {
    const headerLine = lines.number - 1;
    let hasChange = false;
    while (oldLeft > 0 || newLeft > 0) {
      const line = lines.current;
      if (line === undefined) {
        if (!hasChange || oldLeft !== newLeft || oldLeft > DEFAULT_CONTEXT) throw truncated(file.path, lines.number);
        warnings.add(`The last hunk of \`${file.path}\` is short: blank lines were trimmed, or the diff was cut off.`);
        return;
      }
      const mark = line === "" || line === "\r" ? " " : line[0];
      const isChange = mark === "+" || mark === "-";
      if (isChange) takeChange(line, newEnd - newLeft);
      hasChange ||= isChange;
      if (mark !== "+") oldLeft--;
      if (mark !== "-") newLeft--;
      if ((!isChange && mark !== " ") || oldLeft < 0 || newLeft < 0) {
        throw malformed(lines.number, `does not fit the hunk that starts on line ${headerLine}`);
      }
      lines.advance();
      if (lines.take("\\") !== undefined && isChange) findings.unendedLine = line.slice(1);
    }
    if (!hasChange) throw malformed(headerLine, "starts a hunk that adds and deletes no line");
    if (SURPLUS.test(lines.current ?? "")) {
      throw malformed(lines.number, `is past the end of the hunk that starts on line ${headerLine}`);
    }
  }

  while (lines.current?.startsWith("@@ ")) {
    const [, oldCount = "1", newStart, newCount = "1"] = HUNK_HEADER.exec(lines.current) ?? [];
    if (newStart === undefined) throw malformed(lines.number, "is not a whole hunk header");
    lines.advance();
    readHunk(Number(oldCount), Number(newCount), Number(newStart) + Number(newCount));
    while (lines.current === "") lines.advance();
  }
  return findings;
}
