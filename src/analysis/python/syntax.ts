import type { SyntaxNode } from "@lezer/common";
import { parser } from "@lezer/python";
import type { ScriptFile } from "../model.js";

const ESCAPES: Record<string, string> = { n: "\n", t: "\t", r: "\r", f: "\f", b: "\b", a: "\x07", v: "\v", "\n": "" };
const BRACKETED_WITH = /\bwith (\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))(?= as |:)/g;
const parsed = new WeakMap<ScriptFile, { top: SyntaxNode; lineStarts: number[] }>();

/**
 * The Lezer grammar lacks a bare `yield`, `1.`, and some forms of `match` and `with`. Each is replaced by valid syntax
 * of the same length. Strings are read from the original text, so a replacement inside one does no harm.
 */
function withinGrammar(text: string): string {
  return text
    .replace(/\byield(?=[ \t]*(?:[)#]|$))/gm, "None ")
    .replace(/(?<=\b\d{1,20})\.(?![\w.])/g, "0")
    .replace(/^([ \t]*)match (?=[^=\n]+:[ \t]*(?:#.*)?\n(?:[ \t]*(?:#.*)?\n)*[ \t]+case\b)/gm, "$1if    ")
    .replace(
      /^([ \t]+)(case [^=\n].*?)(?=:[ \t]*$|: (?![^\n]*:$))/gm,
      (_, indent, head: string) => indent + "if 0".padEnd(head.length),
    )
    .replace(/\bas \(([\w, ]+)\):/g, "as  $1 :")
    .replace(
      BRACKETED_WITH,
      (_, items: string) => `with-${items.replace(/ as \w+/g, (name) => " ".repeat(name.length))}`,
    );
}

function parse(source: ScriptFile): { top: SyntaxNode; lineStarts: number[] } {
  const found = parsed.get(source) ?? {
    top: parser.parse(withinGrammar(source.text)).topNode,
    lineStarts: [0, ...Array.from(source.text.matchAll(/\n/g), ({ index }) => index + 1)],
  };
  parsed.set(source, found);
  return found;
}

export function treeOf(source: ScriptFile): SyntaxNode {
  return parse(source).top;
}

/** `path:line`. */
export function locationOf(node: SyntaxNode, source: ScriptFile): string {
  const { lineStarts } = parse(source);
  let [low, high] = [0, lineStarts.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((lineStarts[middle] ?? 0) <= node.from) low = middle + 1;
    else high = middle;
  }
  return `${source.path}:${low}`;
}

/** The location of the first syntax that the grammar could not read. What follows it may be misread. */
export function firstSyntaxError(source: ScriptFile): string | undefined {
  const cursor = treeOf(source).cursor();
  while (cursor.next()) if (cursor.type.isError) return locationOf(cursor.node, source);
  return undefined;
}

export function codeOf(node: SyntaxNode | null | undefined, source: ScriptFile): string {
  return node ? source.text.slice(node.from, node.to) : "";
}

export function childrenOf(node: SyntaxNode | null | undefined): SyntaxNode[] {
  const children: SyntaxNode[] = [];
  for (let child = node?.firstChild; child; child = child.nextSibling) {
    if (child.name !== "Comment") children.push(child);
  }
  return children;
}

/** The runs of nodes between separators. */
export function split(nodes: SyntaxNode[], separator = ","): SyntaxNode[][] {
  const runs: SyntaxNode[][] = [[]];
  for (const node of nodes) {
    if (node.name === separator) runs.push([]);
    else runs.at(-1)?.push(node);
  }
  return runs.filter((run) => run.length > 0);
}

/** The comma-separated runs of nodes within a pair of brackets. */
export function bracketed(node: SyntaxNode | null | undefined): SyntaxNode[][] {
  return split(childrenOf(node).slice(1, -1));
}

function unescaped(text: string): string {
  return text.replace(/\\(?:x([\da-f]{2})|u([\da-f]{4})|([\n\\'"ntrfbav]))/gi, (whole, byte, unit, letter: string) => {
    if (!letter) return String.fromCharCode(Number.parseInt(byte ?? unit, 16));
    return ESCAPES[letter] ?? (/\w/.test(letter) ? whole : letter);
  });
}

/** The texts of a string, and between them the replacements of an f-string. */
export function stringParts(node: SyntaxNode, source: ScriptFile): (string | SyntaxNode)[] {
  if (node.name === "ContinuedString") return childrenOf(node).flatMap((child) => stringParts(child, source));
  const [opening = "", prefix = "", quote = ""] = /^(\w*)("""|'''|"|')/.exec(codeOf(node, source)) ?? [];
  const read = (from: number, to: number): string => {
    const written = source.text.slice(from, to);
    const text = /f/i.test(prefix) ? written.replace(/([{}])\1/g, "$1") : written;
    return /r/i.test(prefix) ? text : unescaped(text);
  };
  const parts: (string | SyntaxNode)[] = [];
  let from = node.from + opening.length;
  for (const replacement of node.getChildren("FormatReplacement")) {
    parts.push(read(from, replacement.from), replacement);
    from = replacement.to;
  }
  return [...parts, read(from, node.to - quote.length)].filter((part) => part !== "");
}

/** The docstring of a module or of a function's body. */
export function docOf(body: SyntaxNode, source: ScriptFile): string | undefined {
  const first = childrenOf(body).find(({ name }) => name !== ":");
  const text = first?.name === "ExpressionStatement" ? first.firstChild : undefined;
  return text?.name === "String" ? stringParts(text, source).join("") : undefined;
}
