/*
 * Finds the commands in shell text, by pattern. Misread text counts as an unknown command, which errs toward a wider
 * guess.
 */

interface ShellCommand {
  /** The program, then its arguments. A quoted text is one word. */
  words: string[];
  /** Whether a pipe or a `<` supplies the command's standard input. */
  isFed: boolean;
}

const QUOTED = /\\.|'[^']*'|"(?:[^"\\]|\\.)*"|(?:^|\s)#.*|\$?\(\(.*?\)\)|\[\[.*?\]\]|\$\{[^}]*\}|\d?[<>]&[\d-]?|&>/g;
const PREFIX = /^(?:if|then|elif|else|while|until|do|time|exec|!|\{|[A-Za-z_]\w*\+?=.*)$/;
const FILTERS = /^(?:cat|sort|uniq|wc|cut|head|tail|rev|tac|nl|fold|fmt|paste|column|base64|iconv|\w+sum)$/;
const PATTERN_FILTERS = /^(?:[ef]?grep|rg|sed|[gm]?awk|jq|yq|perl)$/;
const STDIN_ONLY = /^(?:read|mapfile|readarray|tr|tee|xargs)$/;

/**
 * Replaces quoted text with a placeholder, keeping its command substitutions. `"$@"` becomes `-`, as it may be empty.
 */
function masked(text: string): string {
  if (/^\s*#|^\d?[<>]&/.test(text)) return " ";
  if (text === "&>") return ">";
  if (text.startsWith("[[") || text.startsWith("((")) return "test";
  if (/^"?\$(?:[@*]|\{\d:?--\})"?$/.test(text)) return "-";
  const inner = text.startsWith('"') ? (text.match(/\$\((?!\()[^)]*\)?|`[^`]*`/g) ?? []) : [];
  return `_${inner.join("")}`;
}

export function commandsIn(line: string): ShellCommand[] {
  const code = line
    .replace(QUOTED, masked)
    // The label of a `case` branch, and the items of an array, are not commands.
    .replace(/^\s*[^()$`]*\)|=\([^)]*\)?/, (text) => (text.startsWith("=") ? "=" : ""))
    .replace(/\$\(|[<>]\(|`/g, "(");
  const pieces = code.split(/(\|\||&&|[|;&()])/);
  return pieces.flatMap((piece, at) => {
    // What follows a substitution is the rest of the command around it.
    if (at % 2 === 1 || pieces[at - 1] === ")") return [];
    const words = piece.replace(/\d?[<>]+-?\s*\S*/g, "").match(/\S+/g) ?? [];
    const start = words.findIndex((word) => !PREFIX.test(word));
    return start < 0 ? [] : [{ words: words.slice(start), isFed: pieces[at - 1] === "|" || piece.includes("<") }];
  });
}

/** Whether a command reads the script's own standard input. */
export function readsStdin({ words: [program = "", ...rest], isFed }: ShellCommand): boolean {
  if (isFed) return false;
  const operands = rest.filter((word) => !/^(?:-.*|\d+|\$[@*])$/.test(word)).length;
  return (
    STDIN_ONLY.test(program) ||
    (FILTERS.test(program) && operands === 0) ||
    (PATTERN_FILTERS.test(program) && operands <= 1)
  );
}

const MAX_JOINED_LINES = 200;

/** A line continues after a backslash or a pipe, and within a quoted text. */
function isUnfinished(line: string): boolean {
  return line.length < 20_000 && /["']|(?:\\|(?<!\|)\|)$/.test(line.replace(QUOTED, "_"));
}

/** Blanks the lines of each here-document and joins continued lines. The count of lines stays the same. */
export function logicalLines(text: string): string[] {
  const lines = text.split("\n");
  for (let at = 0; at < lines.length; at++) {
    const first = at;
    while (isUnfinished(lines[first] ?? "") && at + 1 < Math.min(lines.length, first + MAX_JOINED_LINES)) {
      lines[first] = `${lines[first]?.replace(/\\$/, "")} ${lines[++at]}`;
      lines[at] = "";
    }
    const marker = /(?<!<)<<-?\s*["']?([A-Za-z_]\w*)/.exec(lines[first] ?? "")?.[1];
    const end = marker === undefined ? -1 : lines.findIndex((line, index) => index > at && line.trim() === marker);
    if (end > 0) lines.fill("", at + 1, end + 1);
  }
  return lines;
}
