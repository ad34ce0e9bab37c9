/*
 * The placeholders that agents fill in a `SKILL.md`: https://code.claude.com/docs/en/skills. Filling only replaces text. An
 * inline command, written as !`command`, stays as it is and never runs.
 */

export interface PlaceholderValues {
  folder: string;
  workspace: string;
  /** The arguments as typed. */
  typed: string;
  /** Set for a skill that takes arguments: the names of the positions, which may be none. */
  names?: string[];
  /** What a position stands for. By default, that word of `typed`. */
  wordAt?(position: number): string;
}

const PLACEHOLDER =
  /\$\{CLAUDE_(SKILL|PROJECT)_DIR\}|\$CLAUDE_(SKILL|PROJECT)_DIR\b|\{baseDir\}|(\\?)\$(?:ARGUMENTS\[(\d+)\]|(\d+)(?!\w|[.,]\d)|([A-Za-z_]\w*))/g;

export const mentionsArguments = (text: string): boolean => /(?<!\\)\$ARGUMENTS\b/.test(text);

/** Splits at spaces, except within quotes. An apostrophe inside a word starts no quote. */
function wordsOf(typed: string): string[] {
  const words = typed.matchAll(/"((?:[^"\\]|\\.)*)"(?!\S)|'([^']*)'(?!\S)|\S+/gs);
  return Array.from(words, ([whole, double, single]) => double?.replace(/\\(["\\])/g, "$1") ?? single ?? whole);
}

/** Fills a text in one pass, so a placeholder within an argument stays as typed. Arguments with no place go at the end. */
export function fillPlaceholders(text: string, { folder, workspace, typed, names, wordAt }: PlaceholderValues): string {
  const words = wordsOf(typed);
  const at = (position: number) => wordAt?.(position) ?? words[position];
  let isPlaced = false;
  const argument = (index?: string, digits?: string, name = "") => {
    if (name === "ARGUMENTS") return typed;
    if (index !== undefined) return at(Number(index)) ?? "";
    // Shell examples are full of `$1`, so it counts only in a skill that takes arguments, and only if that one was given.
    if (digits !== undefined) return names && at(Number(digits));
    return names?.includes(name) ? (at(names.indexOf(name)) ?? "") : undefined;
  };
  const filled = text.replace(PLACEHOLDER, (whole: string, braced, bare, backslash, index, digits, name) => {
    if (backslash === undefined) return (braced ?? bare) === "PROJECT" ? workspace : folder;
    const value = argument(index, digits, name);
    if (value === undefined) return whole;
    isPlaced ||= !backslash;
    return backslash ? whole.slice(1) : value;
  });
  return isPlaced || typed === "" || wordAt ? filled : `${filled.trimEnd()}\n\nARGUMENTS: ${typed}\n`;
}
