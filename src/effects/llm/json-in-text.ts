import { messageOf } from "../../contract/errors.js";
import { parseExactJson } from "../../contract/exact-json.js";

const MAX_CANDIDATES = 40;

export function parseJson(text: string): { value?: unknown; problem?: string } {
  try {
    return { value: parseExactJson(text) };
  } catch (error) {
    return { problem: messageOf(error) };
  }
}

/**
 * Removes the `<think>` block that local models often write first. Some chat templates supply the opening tag, so it
 * may be absent.
 */
export function withoutThinking(text: string): string {
  const end = text.indexOf("</think>");
  const rest = text.slice(end + "</think>".length);
  const isUnopened = !text.includes("<think>") && /^[ \t\r]*\n/.test(rest);
  return (end >= 0 && (isUnopened || text.trimStart().startsWith("<think>")) ? rest : text).trim();
}

/** Returns the index after the bracket that closes the one at `start`, or undefined if none does. */
function endOf(text: string, start: number): number | undefined {
  let depth = 0;
  let isInString = false;
  for (let at = start; at < text.length; at++) {
    const character = text[at];
    if (character === '"') isInString = !isInString;
    else if (isInString) at += character === "\\" ? 1 : 0;
    else if (character === "{" || character === "[") depth++;
    else if ((character === "}" || character === "]") && --depth === 0) return at + 1;
  }
  return undefined;
}

/**
 * Finds top-level JSON in prose. A value nested in broken JSON is skipped, because it might fit the schema and still be
 * wrong.
 */
function bracketed(text: string): string[] {
  const found: string[] = [];
  const opening = /\{\s*["}]|\[\s*(?:["{[\]\d-]|true|false|null)/g;
  for (let match = opening.exec(text); match && found.length < MAX_CANDIDATES; match = opening.exec(text)) {
    opening.lastIndex = endOf(text, match.index) ?? text.length;
    found.push(text.slice(match.index, opening.lastIndex));
  }
  return found;
}

/**
 * Returns the texts that may be an answer's JSON, likeliest first: the whole text, fenced blocks from last to first,
 * then bracketed spans from longest to shortest.
 */
export function jsonCandidates(text: string): string[] {
  if (parseJson(text).problem === undefined) return [text];
  const pieces = text.split(/^[ \t]*(?:```|~~~)[`~\w]*[ \t\r]*$/m);
  const fenced = pieces.filter((_piece, at) => at % 2 === 1).slice(-MAX_CANDIDATES);
  return [...fenced.reverse(), ...bracketed(text).sort((a, b) => b.length - a.length)];
}
