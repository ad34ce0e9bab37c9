/** Stands for `$`, which Liquid does not take in a name. */
export const NAMED = "__named";
/** Liquid wants a value first in a group, so this is put before a `not` there, and dropped after parsing. */
export const FILLER = "__filler";

const QUOTED = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/gs;
const PATH = String.raw`[\p{L}_][\p{L}\p{N}_?.-]*(?:\[[^\]]*\][\p{L}\p{N}_?.-]*)*`;

const SPELLINGS: [RegExp, string][] = [
  [/([=!])==/g, "$1="],
  [/\$/g, NAMED],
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

export function hasOpenQuote(source: string): boolean {
  return /["']/.test(source.replace(QUOTED, ""));
}
