/** Replaces `$`, which Liquid does not accept in a name. */
export const NAMED = "__named";
/** Liquid wants a value first in a group, so this is put before a `not` there, and dropped after parsing. */
export const FILLER = "__filler";

/** These replace `[]` and `{}`, which Liquid has no way to write. */
export const [EMPTY_LIST, EMPTY_RECORD] = ["__list", "__record"];

const QUOTED = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/gs;
const PATH = String.raw`[\p{L}_][\p{L}\p{N}_?.-]*(?:\[[^\]]*\][\p{L}\p{N}_?.-]*)*`;

const SPELLINGS: [RegExp, string][] = [
  [/([=!])==/g, "$1="],
  [/\$/g, NAMED],
  [/(^|[\s(:,=])\[\s*\]/g, `$1${EMPTY_LIST}`],
  [/\{\s*\}/g, EMPTY_RECORD],
  [/(?<=^-?|[\s(:,=<>]-?)\.(?=\d)/g, "0."],
  [/(^|[\s(:,=<>[])\.(?=[\p{L}_])/gu, "$1"],
  [/\|\s*len\b/g, "| size"],
  [new RegExp(String.raw`(?<![\w.-])len(?:\s+(${PATH})|\s*\(\s*(${PATH})\s*\))`, "gu"), "($1$2 | size)"],
  [new RegExp(String.raw`(?<![^\s(])(${PATH})\s*\|\s*size\s*(?=[<>=!])`, "gu"), "($1 | size) "],
  [/\|\s*slice\s+([^\s|):]+)\s+([^\s|)]+)/g, "| slice: $1, $2"],
  [/\(\s*not\b(?!-)/g, `(${FILLER} not`],
];

/** Rewrites the other spellings of an expression as Liquid. Quoted text is left alone. */
export function respell(source: string): string {
  const quoted: string[] = [];
  const masked = source.replace(QUOTED, (text) => `"${quoted.push(text) - 1}"`);
  return SPELLINGS.reduce((text, [pattern, liquid]) => text.replace(pattern, liquid), masked).replace(
    /"(\d+)"/g,
    (_all, at: string) => quoted[Number(at)] ?? "",
  );
}

/** Rewrites only `===` and `!==`, for an expression that Liquid itself will read. */
export const withPlainEquals = (source: string): string =>
  source.replace(new RegExp(`${QUOTED.source}|([=!]=)=`, "gs"), (text, operator?: string) => operator ?? text);

export function hasOpenQuote(source: string): boolean {
  return /["']/.test(source.replace(QUOTED, ""));
}

/** Syntax that people bring from other languages, each with a hint on the Liquid equivalent. */
const FOREIGN: [RegExp, string][] = [
  [/&&|\|\||!(?!=)|\b(?:AND|OR|NOT)\b/, "Write `and`, `or` and `not`."],
  [/\s\?\s/, "There is no `? :`. Use `| default:`, or two steps with `when`."],
  [
    /[+*/%]|\s-\s/,
    "Arithmetic and joining are filters: `| plus: 1`, `minus`, `times`, `divided_by`, `modulo` and `append`.",
  ],
  [/(?<![=!<>])=(?!=)|<>/, "Compare with `==` and `!=`."],
  [/\sin\s/, "Write `list contains value`."],
  [/[“”‘’]/, "Use straight quotes."],
  [
    /\|[^()]*(?:[<>=]|\scontains\s)/,
    'Put a filtered value in parentheses to compare it: `(input.name | downcase) == "a"`.',
  ],
  [/\|\s*\w+\s+[^\s|:)]/, 'A filter\'s arguments follow a colon: `| join: ", "`.'],
];

/** Returns a hint for an expression that failed to parse, if it uses another language's syntax. */
export function foreignHint(source: string): string | undefined {
  const masked = source.replace(QUOTED, '""');
  return FOREIGN.find(([pattern]) => pattern.test(masked))?.[1];
}
