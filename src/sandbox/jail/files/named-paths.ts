import { homedir, tmpdir } from "node:os";
import { absolutePath, isInside, realPath, statOf } from "../../../disk/paths.js";

/* Guesses the paths that a command line or an input names. Any word may be a path, so the caller checks the disk. */

const MAX_CANDIDATES = 500;
const MAX_PATH = 4096;
const MAX_TEXT = 256 * 1024;
/** Quoted text, or a run of characters that a shell or a programming language would not break. */
const WORD = /"([^"\n]*)"|'([^'\n]*)'|((?:\\ |[^\s"'`;|&<>(),=[\]\\])+)/g;

export interface NamedPath {
  /** Absolute, with no link followed. */
  named: string;
  real: string;
}

function* textsIn(value: unknown): Generator<string> {
  if (typeof value === "string") yield value;
  else if (typeof value === "object" && value !== null) for (const each of Object.values(value)) yield* textsIn(each);
}

/** A text itself, what follows its first `=`, and its words at each depth of quoting. */
export function* wordsOf(text: string, depth = 0): Generator<string> {
  yield text;
  if (/^-{0,2}[\w-]+=/.test(text)) yield text.slice(text.indexOf("=") + 1);
  for (const [, double, single, bare] of text.slice(0, MAX_TEXT).matchAll(WORD)) {
    if (bare !== undefined) yield bare.replaceAll("\\ ", " ");
    else if (depth < 3) yield* wordsOf(double ?? single ?? "", depth + 1);
  }
}

function asPath(word: string): string | undefined {
  if (word === "" || word.length > MAX_PATH || /[\0\n]/.test(word)) return undefined;
  const expanded = word
    .replace(/^file:\/\/(?=\/)|^@(?=\/)/, "")
    .replace(/^\$(?:HOME\b|\{HOME\})/, homedir)
    .replace(/^\$(?:TMPDIR\b|\{TMPDIR(?::-[^}]*)?\})/, tmpdir);
  // A pattern, or a path with a variable in it, names the folder that it starts from.
  const path = expanded.replace(/[^/]*[*?${].*$/, "");
  return path === "" || /^[a-z][\w+.-]*:\/\//i.test(path) ? undefined : path;
}

/** `whole` takes each text as one path, `words` looks within it too, and `paths` takes only the words that look like a path. */
export function namedPaths(values: unknown, cwd: string, reading: "whole" | "words" | "paths"): NamedPath[] {
  const found = new Set<string>();
  const takesAny = () => reading !== "paths" && found.size < MAX_CANDIDATES / 2;
  for (const text of textsIn(values)) {
    for (const word of reading === "whole" ? [text.replace(/^--?[\w-]+=/, "")] : wordsOf(text)) {
      const path = asPath(reading === "paths" ? word.replace(/:$/, "") : word);
      // A long text has many words, and those with a slash or a dot are the likely paths.
      if (path !== undefined && (takesAny() || /^[^:]*[/.]\w[^:]*$/.test(path))) found.add(absolutePath(cwd, path));
      if (found.size >= MAX_CANDIDATES) break;
    }
    if (found.size >= MAX_CANDIDATES) break;
  }
  // `/a/my file` is one path with a space, or a path and another word. The reading that exists wins, or else the longer.
  const spaced = [...found].filter((path) => path.includes(" "));
  for (const whole of spaced) {
    for (const { index } of whole.matchAll(/ /g)) {
      const start = whole.slice(0, index);
      if (!found.has(start) || isInside(cwd, start)) continue;
      found.delete(statOf(start) && !statOf(whole) && !isInside(cwd, whole) ? whole : start);
    }
  }
  // A jail has its own `/dev` and `/proc`. On the host, such paths could lead to Skillcell's own streams.
  const paths = [...found].filter((path) => !/^\/(?:dev|proc)\//.test(path));
  return paths.map((named) => ({ named, real: realPath(named) }));
}
