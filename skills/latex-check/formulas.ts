import type { Source } from "./sources.js";

interface Formula {
  file: string;
  line: number;
  formula: string;
  score: number;
}

export interface Complexity {
  score: number;
  method: string;
  count: number;
  hardest: Formula[];
}

const METHOD =
  "A formula gets 1 for each command, operator, subscript and superscript; 3 instead for each fraction, root, sum, " +
  "product, integral, limit or inner environment; and 2 for each level of its deepest braces. Labels, text and " +
  "spacing get nothing. The score is the mean over all formulas.";
const ENVIRONMENTS = "equation|align|alignat|flalign|gather|multline|eqnarray|displaymath|math";
/** The last choice takes an escaped character, so that `\$` and `\\[2pt]` open nothing. */
const MATH = new RegExp(
  [
    String.raw`\\begin\{((?:${ENVIRONMENTS})\*?)\}([^]*?)\\end\{\1\}`,
    String.raw`\\\[([^]*?)\\\]`,
    String.raw`\\\(([^]*?)\\\)`,
    String.raw`\$\$([^]*?)\$\$`,
    String.raw`\$((?:\\[^]|[^$\\])+)\$`,
    String.raw`\\[\\$]`,
  ].join("|"),
  "g",
);
const NO_MATH =
  /\\(?:label|tag|text\w*|mbox|end)\*?\{[^{}]*\}|\\(?:left|right|[bB]igg?[lr]?|q?quad|nonumber|notag|displaystyle)(?![a-zA-Z])/g;
const HEAVY = /^\\(?:[dtc]?frac|binom|sqrt|sum|prod|i{1,3}nt|oint|lim|begin\{.*)$/;
const SHOWN = 5;
const SHOWN_LENGTH = 200;

function scoreOf(formula: string): number {
  let [points, depth, deepest] = [0, 0, 0];
  for (const [token] of formula.replace(NO_MATH, " ").matchAll(/\\begin\{[^{}]*\}|\\[a-zA-Z]+|\\.|[-+*/=<>^_{}]/gs)) {
    if (token === "{") deepest = Math.max(deepest, ++depth);
    else if (token === "}") depth--;
    else if (!/^\\[^a-zA-Z]/.test(token)) points += HEAVY.test(token) ? 3 : 1;
  }
  return points + 2 * deepest;
}

function formulasIn({ path, text }: Source): Formula[] {
  const start = Math.max(0, text.indexOf("\\begin{document}"));
  let [line, counted] = [1, 0];
  return [...text.slice(start).matchAll(MATH)].flatMap((match) => {
    const body = match.slice(2).find(Boolean)?.trim();
    if (!body) return [];
    for (; counted < start + match.index; counted++) if (text[counted] === "\n") line++;
    return { file: path, line, formula: body.replace(/\s+/g, " ").slice(0, SHOWN_LENGTH), score: scoreOf(body) };
  });
}

export function complexityOf(sources: Source[]): Complexity {
  const formulas = sources.flatMap(formulasIn).sort((a, b) => b.score - a.score);
  const mean = formulas.reduce((sum, { score }) => sum + score, 0) / (formulas.length || 1);
  return {
    score: Math.round(mean * 10) / 10,
    method: METHOD,
    count: formulas.length,
    hardest: formulas.slice(0, SHOWN),
  };
}
