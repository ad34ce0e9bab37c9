import { combinedDiff, malformed, mergeWithoutDiff, notADiff } from "./errors.js";
import { type ChangedFile, type Header, readHeader } from "./headers.js";
import { type Findings, HUNK_HEADER, readHunks } from "./hunks.js";
import { Lines } from "./lines.js";

export type Change = Header & Findings;

const COMBINED = /^(?:diff --(?:cc|combined) |\* Unmerged path )/;

function isTypeChange(before: Change, after: Change): boolean {
  return (
    before.file.change_type === "deleted" &&
    after.file.change_type === "added" &&
    before.file.path === after.file.path &&
    before.kind !== after.kind
  );
}

/**
 * A patch shows a file that became a link as one deletion and one addition, where `--numstat` compares the two. A link
 * is one line with no line end, so that is the only line that they can share.
 */
function joinTypeChange(before: Change, after: Change): Change {
  const shared = before.unendedLine !== undefined && before.unendedLine === after.unendedLine ? 1 : 0;
  const counts =
    before.file.binary || after.file.binary
      ? { added_lines: 0, deleted_lines: 0, binary: true as const }
      : { added_lines: after.file.added_lines - shared, deleted_lines: before.file.deleted_lines - shared };
  const file: ChangedFile = { path: after.file.path, change_type: "modified", ...counts };
  return { ...after, file };
}

/** Text with no file in it is a diff only if it is blank, or is what `git show` prints for an empty commit. */
function checkEmpty(text: string): void {
  const lines = new Lines(text);
  if (/^commit [\da-f]{7}/.test(lines.current ?? "")) {
    lines.advance();
    if (lines.current?.startsWith("Merge: ")) throw mergeWithoutDiff();
    while (/^(?:(?:Author|Commit)?Date:|Author:|Commit:| {4}|$)/.test(lines.current ?? "end")) lines.advance();
  }
  while (lines.current?.trim() === "") lines.advance();
  if (lines.current !== undefined) throw notADiff();
}

/** Reads each file's patch, and skips the text between patches, such as commit messages and binary data. */
export function readDiff(text: string, maxBytes: number): { changes: Change[]; warnings: string[] } {
  const lines = new Lines(text);
  const changes: Change[] = [];
  const warnings = new Set<string>();
  while (lines.current !== undefined) {
    const { current, number } = lines;
    if (COMBINED.test(current)) throw combinedDiff(number);
    if (HUNK_HEADER.test(current)) throw malformed(number, "starts a hunk that belongs to no file");
    if (/^Only in .{1,4096}: /.test(current)) warnings.add("Files that are `Only in` one folder are not counted.");
    const header = readHeader(lines);
    if (header) {
      const change = { ...header, ...readHunks(lines, header.file, maxBytes, warnings) };
      const last = changes.at(-1);
      if (last && isTypeChange(last, change)) changes[changes.length - 1] = joinTypeChange(last, change);
      else changes.push(change);
    } else if (lines.number === number) lines.advance();
  }
  if (changes.length === 0) checkEmpty(text);
  return { changes, warnings: [...warnings] };
}
