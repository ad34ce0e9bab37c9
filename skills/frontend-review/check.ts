import type { Context } from "skillcell";

interface Issue {
  line: number;
  code: string;
}

interface Given {
  input: { file_path: string };
  answer: { issues: Issue[]; summary: string };
}

const squeezed = (text: string): string => text.replace(/\s+/g, "");

/** Finds the lines where a piece of code starts, whatever its spacing. */
function finderIn(lines: string[]): (code: string) => number[] {
  const pieces = lines.map(squeezed);
  const whole = pieces.join("");
  return (code) => {
    const sought = squeezed(code);
    const found: number[] = [];
    let [start, next] = [0, sought ? whole.indexOf(sought) : -1];
    for (const [at, { length }] of pieces.entries()) {
      start += length;
      if (next < 0 || next >= start) continue;
      found.push(at + 1);
      next = whole.indexOf(sought, start);
    }
    return found;
  };
}

/** Models miscount lines, so each finding is moved to the nearest line that has its code. */
export async function execute({ input: { file_path }, answer }: Given, context: Context): Promise<object> {
  const text = new TextDecoder().decode(await context.fs.readFile(file_path));
  const lines = text.replace(/\n$/, "").split("\n");
  const find = finderIn(lines);
  const issues = answer.issues.flatMap((issue) => {
    if (issue.line < 1 || issue.line > lines.length) return [];
    const [line] = find(issue.code).sort((a, b) => Math.abs(a - issue.line) - Math.abs(b - issue.line));
    return line === undefined ? [] : [{ ...issue, line }];
  });
  issues.sort((a, b) => a.line - b.line);
  return { file_path, issues, summary: answer.summary, dropped: answer.issues.length - issues.length };
}
