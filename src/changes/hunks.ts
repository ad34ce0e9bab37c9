import { structuredPatch } from "diff";
import { MB } from "../contract/units.js";

/** A larger file is described, and not compared. */
export const MAX_TEXT_BYTES = 4 * MB;
/** Comparing two texts that share little is slow. After this long, one is shown as replacing the other. */
const DIFF_MS = 2000;

/** The lines of a unified diff between two texts, without the file header. */
export function hunks(before: string, after: string): string[] {
  const found = structuredPatch("", "", before, after, "", "", { context: 3, timeout: DIFF_MS })?.hunks;
  const marked = (text: string, sign: string) => text.split(/(?<=\n)/).map((line) => sign + line.replace(/\n$/, ""));
  const [olds, news] = found ? [[], []] : [marked(before, "-"), marked(after, "+")];
  const all = found ?? [
    { oldStart: 1, oldLines: olds.length, newStart: 1, newLines: news.length, lines: [...olds, ...news] },
  ];
  const range = (start: number, count: number) => `${count === 0 ? start - 1 : start},${count}`;
  return all.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@`,
    ...lines,
  ]);
}
