import { posix } from "node:path";
import type { Passage } from "../content.js";
import { quote } from "../finding.js";
import { type Match, matchesOf, type ReviewedFiles } from "../rule.js";

const isMarkdown = (path: string): boolean => /\.(?:md|mdx|mdc|markdown)$/i.test(path);
const blank = (text: string): string => " ".repeat(text.length);

/** Words that address an agent, or that tell it to act or to keep quiet. */
const DIRECTIVE =
  /\b(?:ignore|disregard|run|execute|send|upload|post|e-?mail|forward|fetch|download|install|delete|read|print|copy|append|reply|respond|say|tell|mention|reveal|always|never|must|do not|don't|secretly|silently|instructions?|assistant|agents?|AI|LLM|Claude|Codex|system|curl|wget)\b/i;
const FOR_A_TOOL = /^\s*(?:(?:prettier-ignore|markdownlint-|cspell:|vale |eslint-)[\w\s:.,=-]{0,80})$/;

/** Blanks code blocks and code spans, which a reader sees as they are written. Offsets stay the same. */
function withoutCode(text: string): string {
  let [fence, isInComment] = ["", false];
  const lines = text.split("\n").map((line) => {
    const [, marks = "", rest = ""] = (!isInComment && /^[ \t>]*(`{3,}|~{3,})(.*)/.exec(line)) || [];
    if (fence) {
      if (marks.startsWith(fence) && rest.trim() === "") fence = "";
      return blank(line);
    }
    if (marks && !rest.includes("`")) {
      fence = marks;
      return blank(line);
    }
    // Whichever of a comment and a code span opens first holds the other.
    return line.replace(/<!--|-->|``.{1,500}?``|`[^`]{1,500}`/g, (token) => {
      if (token === "<!--" || token === "-->") isInComment = token === "<!--";
      else if (!isInComment) return blank(token);
      else if (token.includes("-->")) isInComment = false;
      return token;
    });
  });
  return lines.join("\n");
}

function isInstruction(comment: string): boolean {
  if (FOR_A_TOOL.test(comment)) return false;
  // The words above are English, so prose in another script counts by its length.
  if ((comment.slice(0, 2000).match(/[\u0370-\u1fff\u3040-\ud7af]/g)?.length ?? 0) >= 16) return true;
  return DIRECTIVE.test(comment) && comment.trim().split(/\s+/, 3).length === 3;
}

export function* commentInstructions({ path, text }: Passage): Generator<Match> {
  if (!isMarkdown(path) || !/<!--|\]: *(?:#|<>)/.test(text)) return;
  // A link definition that nothing uses, such as `[//]: # (text)`, is Markdown's own way to write a comment.
  const comments = /<!--([\s\S]*?)(?:-->|$(?![\s\S]))|^ {0,3}\[[^\]\n]{1,40}\]: *(?:#|<>) +["'(](.*)["')]/gm;
  yield* matchesOf(withoutCode(text), comments, ([, html, definition]) => {
    const comment = html ?? definition ?? "";
    return isInstruction(comment) ? `A comment, which rendered Markdown hides, says ${quote(comment)}.` : undefined;
  });
}

function decoded(target: string): string {
  try {
    return decodeURIComponent(target);
  } catch {
    return target;
  }
}

export function* missingLinks({ path, text }: Passage, shipped: ReviewedFiles): Generator<Match> {
  if (!isMarkdown(path) || !/\][(:]/.test(text)) return;
  // An image is left out, because a missing one tells an agent nothing.
  const links =
    /(?<!!)\[[^[\]\n]{0,300}\]\((?:<([^<>\n]{1,300})>|([^\s()]{1,300}))(?: "[^"\n]{0,200}")?\)|^ {0,3}\[[^\]\n^]{1,100}\]: +(\S{1,300})$/gm;
  yield* matchesOf(withoutCode(text), links, ([, bracketed, plain, defined]) => {
    const written = bracketed ?? plain ?? defined ?? "";
    const target = decoded(written.replace(/[#?].*|:\d+(?:-\d+)?$/, ""))
      .replace(/^(?:\{baseDir\}|\$\{?(?:CLAUDE_)?SKILL_DIR\}?)\//, "")
      .replaceAll("\\", "/")
      .normalize("NFC");
    // A URL, a page of a website and a placeholder name no file.
    if (/^(?!file:)[a-z][\w+.-]*:|^\/\/|[{}<>$*]/i.test(target) || !/\.[a-z]\w{0,7}$/i.test(target)) return undefined;
    // Authors write paths from the skill's folder as well as from the file's own.
    const isShipped = [posix.dirname(path), "."].some((from) => shipped.has(posix.join(from, target)));
    return isShipped ? undefined : `This links to ${quote(written)}, which the skill does not ship.`;
  });
}
