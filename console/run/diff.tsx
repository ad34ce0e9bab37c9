import { type ReactNode, useState } from "react";
import { visible } from "../../src/review/finding.js";
import { count } from "../parts/format.js";
import { Scroller } from "../parts/table.js";

const LINES_AT_FIRST = 1500;

function kindOf(line: string, isInHunk: boolean): string {
  if (line.startsWith("diff --git ")) return "file";
  if (line.startsWith("@@")) return "hunk";
  if (!isInHunk) return "note";
  return line.startsWith("+") ? "added" : line.startsWith("-") ? "removed" : "same";
}

/** Tells a header's `---` from a removed line that starts with `--`, by whether a hunk has begun. */
function linesOf(diff: string): { kind: string; text: string }[] {
  let isInHunk = false;
  return diff
    .replace(/\n$/, "")
    .split("\n")
    .flatMap((text) => {
      const kind = kindOf(text, isInHunk);
      if (kind === "file" || kind === "hunk") isInHunk = kind === "hunk";
      if (kind === "note" && /^(?:---|\+\+\+) /.test(text)) return [];
      return { kind, text: kind === "file" ? text.replace(/^diff --git "?a\/(.*)"? "?b\/\1"?$/, "$1") : text };
    });
}

/** A diff in git's format. Hidden characters are spelled out, because a person decides on what it shows. */
export function Diff({ label, diff }: { label: string; diff: string }): ReactNode {
  const [isWhole, setWhole] = useState(false);
  const lines = linesOf(diff);
  return (
    <>
      <Scroller label={label} className="diff">
        {(isWhole ? lines : lines.slice(0, LINES_AT_FIRST)).map(({ kind, text }, at) => (
          <div key={at} className={`diff-${kind}`}>
            {visible(text.replace(/\r$/, ""))}
          </div>
        ))}
      </Scroller>
      {!isWhole && lines.length > LINES_AT_FIRST && (
        <button type="button" className="button" onClick={() => setWhole(true)}>
          Show all {count(lines.length)} lines
        </button>
      )}
    </>
  );
}
