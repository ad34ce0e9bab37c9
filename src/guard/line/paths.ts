import { homedir } from "node:os";
import { itemsIn } from "../reading.js";
import { pathFrom, ROOT } from "./skill-folders.js";

/* Finds the paths that a word or a piece of code may name. It guesses widely, and the caller looks at the disk. */

/** Stands for text that is only known when the line runs. No real argument has this character. */
export const UNKNOWN = "\0";

const MAX_PATH = 4096;
const MAX_LISTINGS = 300;
const MAX_GUESSES = 400;
const PATTERN = /[*?[\0]/;
const NAMES_ROOT = new RegExp(`(?<![\\w.-])${ROOT}(?![\\w-])(?:/[^\\s"'\`;|&<>(),:\\\\]*)?`, "gi");
const PIECE = /"([^"\n]*)"|'([^'\n]*)'|([^\s"'`;|&<>(),=:[\]\\]+)/g;

function patternSource(pattern: string): string {
  const source = pattern.replace(/\[[^\]]+\]|[*?\0]|[\\^$.|+()[\]{}]/g, (part) =>
    part === "*" || part === UNKNOWN ? ".*" : part === "?" || part.length > 1 ? "." : `\\${part}`,
  );
  return source.replace(/(?:\.\*)+/g, ".*");
}

function segmentPattern(segment: string): RegExp {
  return new RegExp(`^${segment.startsWith(".") ? "" : "(?!\\.)"}${patternSource(segment)}$`, "s");
}

/** A pattern of `find -path`, in which `*` matches slashes too. */
export const wholePattern = (pattern: string): RegExp => new RegExp(`^${patternSource(pattern)}$`, "is");

/** The paths that a pattern matches. A segment that matches nothing stays, since the line may create that file. */
function matchesOf(pattern: string): string[] {
  let listings = 0;
  const step = (paths: string[], segment: string) =>
    paths.flatMap((path) => {
      const test = PATTERN.test(segment) && listings++ < MAX_LISTINGS ? segmentPattern(segment) : undefined;
      const names = test ? itemsIn(path || "/").flatMap(({ name }) => (test.test(name) ? [name] : [])) : [];
      return (names.length > 0 ? names : [segment.replaceAll(UNKNOWN, "*")]).map((name) => `${path}/${name}`);
    });
  return pattern.split("/").slice(1).reduce(step, [""]);
}

/** A word as one path or pattern, from each folder that the shell may be in. */
export function pathsOf(word: string, cwds: string[]): string[] {
  if (word === "" || word.length > MAX_PATH || word.includes("\n") || word.startsWith(UNKNOWN)) return [];
  const path = word.replace(/^file:\/\/(?=\/)/, "").replace(/^(?:~|\$HOME|\$\{HOME\})(?=\/|$)/, homedir);
  const paths = [...new Set(cwds.map((cwd) => pathFrom(cwd, path)))];
  return PATTERN.test(path) ? paths.flatMap(matchesOf) : paths;
}

/** Code builds a path from pieces, as in `join(home, ".claude", "skills")`. This puts slashes between them. */
const joinPieces = (code: string): string => code.replace(/\/?["']\)?\s*[,/+]\s*["']\/?/g, "/");

/** Paths inside a longer text: an option's value, a list with colons, or code in any language. */
export function pathsWithin(text: string, cwds: string[]): string[] {
  const pieces = new Set<string>();
  for (const [, double, single, bare] of text.matchAll(PIECE)) {
    const piece = double ?? single ?? bare?.replace(/^-[A-Za-z](?=[./~])|^@/, "") ?? "";
    if (/\w\/|\/[\w.]/.test(piece) && !piece.startsWith("//") && !PATTERN.test(piece) && piece !== text)
      pieces.add(piece);
    if (pieces.size >= MAX_GUESSES) break;
  }
  return [...pieces].flatMap((piece) => pathsOf(piece, cwds));
}

/** The parts of a text that start with a skills root, such as `.claude/skills/pdf`, where what comes before may be unknown. */
export function rootedIn(text: string): string[] {
  if (!/skill|plugins|extensions/i.test(text)) return [];
  const parts = Array.from(joinPieces(text).matchAll(NAMES_ROOT), ([part]) =>
    part.replace(/\$?\{[^}/]*\}?|\$\w+|%s/g, "*"),
  );
  return [...new Set(parts)];
}
