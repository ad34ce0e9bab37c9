import { forEachChild, parse, type SyntaxNode } from "unbash";
import { shellWord } from "../../contract/shell-word.js";

/* Two looks at a line's own text, without following what it would do. */

const LITERAL = /^(?:Script|Statement|AndOr|Pipeline|Command|Word|Literal|SingleQuoted|DoubleQuoted)$/;

/**
 * The commands of a line that has only literal words, pipes and lists. Any other line gives `undefined`, since an agent's allow
 * rule for a program does not cover a redirection, an assignment or a substitution.
 */
export function literalCommands(line: string): string[] | undefined {
  const script = parse(line);
  const commands: string[] = [];
  let isLiteral = !script.errors?.length;
  const visit = (node: SyntaxNode): void => {
    if (node.type === "Redirect" && line.slice(node.pos, node.end) === "2>&1") return;
    isLiteral &&= LITERAL.test(node.type);
    if (node.type === "Command") commands.push(line.slice(node.pos, node.end));
    forEachChild(node, visit);
  };
  visit(script);
  return isLiteral ? commands : undefined;
}

/**
 * Writes out `~`, `$HOME` and `$TMPDIR`. In a jail they mean private folders, so a file that the model meant for the user's
 * would silently go elsewhere. Written out, a temporary path is opened for the call, and a refused path is reported.
 */
export function withFoldersWritten(line: string, folders: { HOME: string; TMPDIR: string }): string {
  const edits: { pos: number; end: number; text: string }[] = [];
  const folderFor = (name: string) =>
    (name === "HOME" || name === "TMPDIR") && !new RegExp(`\\b${name}=`).test(line) ? folders[name] : undefined;
  const visit = (node: SyntaxNode, isQuoted: boolean): void => {
    // Such a script, in backticks, has positions of its own.
    if (node.type === "Script" && node.source !== undefined) return;
    const text = line.slice(node.pos, node.end);
    const isVariable = node.type === "SimpleExpansion" || node.type === "ParameterExpansion";
    const isTilde = node.type === "Word" && !isQuoted && /^~(?:\/|$)/.test(text);
    const folder = folderFor(isTilde ? "HOME" : isVariable ? text.replace(/^\$\{?(\w+)(?::?-[^}]*)?\}?$/, "$1") : "");
    if (folder !== undefined) {
      const written = isQuoted ? folder.replace(/["$`\\]/g, "\\$&") : shellWord(folder);
      edits.push({ pos: node.pos, end: isTilde ? node.pos + 1 : node.end, text: written });
      if (isVariable) return;
    }
    const quotes = node.type !== "Script" && (isQuoted || node.type === "DoubleQuoted" || node.type === "HereDocBody");
    forEachChild(node, (child) => visit(child, quotes));
  };
  const script = parse(line);
  if (!script.errors?.length) visit(script, false);
  return edits
    .sort((a, b) => b.pos - a.pos)
    .reduce((done, { pos, end, text }) => done.slice(0, pos) + text + done.slice(end), line);
}
