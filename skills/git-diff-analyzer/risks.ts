import { findSecrets } from "./secrets.js";
import { snippetOf } from "./snippet.js";
import { enclosures, type FileKind, kindOf } from "./syntax.js";

export interface Risk {
  file_path: string;
  line_number: number;
  risk_type: "hardcoded_password" | "debugger_statement" | "eval_usage";
  snippet: string;
}

/** Most lines have none of these, and cost only this test. */
const SUSPECT = /pass|pwd|debugger|eval|:\/\//i;
const DEBUGGER = /(?<![\w$])debugger(?=\s{0,40}(?:[;}]|\/[/*]|$))/g;
const EVAL = /(?<![\w$])eval\s{0,4}\((?!\))/g;
const NEARBY = 80;

function isStatement(before: string, after: string): boolean {
  return /(?:^|[;{})]|\belse|\*\/)$/.test(before.trimEnd()) || (/[:>] ?$/.test(before) && after.startsWith(";"));
}

/** Neither a method of some object, nor the place where one is defined. */
function isGlobalCall(before: string, after: string): boolean {
  if (/\b(?:window|globalThis|global)\.$/.test(before)) return true;
  if (/(?:(?<!\.\.)\.|->|::|[-#]|\b(?:def|function|fn|func|fun|void) )$/.test(before)) return false;
  return !/^(?:(?:async|static|public|private|protected) )*$/.test(before) || !/^[^()]*\)(?: ?\{|: \w)/.test(after);
}

function findInCode(
  line: string,
  kind: FileKind,
  pattern: RegExp,
  fits: (before: string, after: string) => boolean,
): number | undefined {
  if (kind === "prose" || kind === "settings" || line.search(pattern) < 0) return undefined;
  const enclosureAt = enclosures(line);
  for (const { index, 0: word } of line.matchAll(pattern)) {
    const before = line.slice(Math.max(0, index - NEARBY), index);
    const enclosure = enclosureAt(index);
    const isInterpolated = enclosure === "`" && before.lastIndexOf("${") > before.lastIndexOf("}");
    const isCode = enclosure === "" || isInterpolated || (kind === "markup" && /[\s@]\w+=["'][^"']*$/.test(before));
    if (isCode && fits(before, line.slice(index + word.length, index + NEARBY))) return index;
  }
  return undefined;
}

/** Adds the risks of one added line to `risks`: at most one of each type. */
export function findRisks(text: string, file_path: string, line_number: number, risks: Risk[]): void {
  if (!SUSPECT.test(text)) return;
  const line = text.trim();
  const kind = kindOf(file_path);
  const secrets = findSecrets(line, kind);
  const places: [Risk["risk_type"], number | undefined][] = [
    ["hardcoded_password", secrets.find(({ isPassword }) => isPassword)?.start],
    ["debugger_statement", findInCode(line, kind, DEBUGGER, isStatement)],
    ["eval_usage", findInCode(line, kind, EVAL, isGlobalCall)],
  ];
  for (const [risk_type, index] of places) {
    if (index !== undefined)
      risks.push({ file_path, line_number, risk_type, snippet: snippetOf(line, index, secrets) });
  }
}
