function diffError(type: string, message: string, hint: string, line?: number): Error {
  return Object.assign(new Error(message), { type, hint, details: { line } });
}

const MERGE_HINT = "Compare with one parent: `git show --first-parent`, or `git diff HEAD` during a conflict.";

export function notADiff(): Error {
  const hint = "Give the output of `git diff`, `git show` or `git log -p`. `--stat` and `--name-only` hold no patch.";
  return diffError("not_a_diff", "The text is not a unified diff.", hint);
}

export function mergeWithoutDiff(): Error {
  return diffError("not_a_diff", "The text is a merge commit, shown without a diff.", MERGE_HINT);
}

export function combinedDiff(line: number): Error {
  const message = `Line ${line} starts the combined diff of a merge, which leaves out most of what changed.`;
  return diffError("combined_diff", message, MERGE_HINT, line);
}

export function malformed(line: number, reason: string): Error {
  const hint = "Give the diff unedited, and made without `--word-diff` or `--color-words`.";
  return diffError("malformed_diff", `Line ${line} ${reason}.`, hint, line);
}

export function truncated(path: string, line: number): Error {
  const hint = "Give the whole diff, made without `--word-diff` or `--color-words`.";
  return diffError("truncated_diff", `The diff ends in the middle of \`${path}\`.`, hint, line);
}
