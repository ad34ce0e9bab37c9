import { isPair, isScalar, isSeq, parseDocument, type Scalar, visit } from "yaml";
import type { Path } from "../../contract/document.js";
import { SkillcellError } from "../../contract/errors.js";

/** A placeholder for the word being typed. Finding it in the parsed document gives the cursor's YAML path. */
const MARK = "skillcellCursor";
const PARSING = { uniqueKeys: false, strict: false };

export interface Cursor {
  /** For a key, the path of its mapping. */
  path: Path;
  /** An `item` of a block list may become a value or a mapping's first key. */
  role: "key" | "value" | "item";
  /** The word at the cursor: from its first column, counted from 1, to the column after it. */
  from: number;
  to: number;
  /** The text before that word in its key or value. */
  before: string;
  isQuoted: boolean;
  hasColon: boolean;
  /** Reads another part of the document, as far as the document parses. */
  read(path: Path): unknown;
}

function pathOf(ancestors: readonly unknown[], node: Scalar): Path {
  const chain = [...ancestors, node];
  return chain.flatMap((each, at): Path => {
    if (isSeq(each)) return [each.items.indexOf(chain[at + 1])];
    return isPair(each) && isScalar(each.key) && each.key !== node ? [String(each.key.value)] : [];
  });
}

/** Returns `undefined` inside a comment. Columns count UTF-16 units, as editors do. */
export function cursorAt(text: string, line: number, column: number): Cursor | undefined {
  const lines = text.split(/\r\n?|\n/);
  const written = lines[line - 1];
  if (written === undefined || column > written.length + 1)
    throw new SkillcellError("usage", `The text has no place ${line}:${column}.`);
  const typed = [...written.slice(0, column - 1)];
  const head = typed
    .slice(0, typed.findLastIndex((character) => !/[\p{L}\p{M}\p{N}_$-]/u.test(character)) + 1)
    .join("");
  const tail = written.slice(column - 1).replace(/^[\p{L}\p{M}\p{N}_$-]*/u, "");
  const hasColon = /^["']?\s*:/.test(tail);
  // YAML reads a lone word as a continuation of the value above it, so a colon is added to make the word a key.
  const startsKey = head.trim() === "" && !hasColon && /^\s*(?:#|$)/.test(tail);
  lines[line - 1] = head + MARK + (startsKey ? ": " : "") + tail;
  const document = parseDocument(lines.join("\n"), PARSING);
  let cursor: Cursor | undefined;
  visit(document, {
    Scalar(place, node, ancestors) {
      if (typeof node.value !== "string" || !node.value.includes(MARK)) return undefined;
      const before = node.value.slice(0, node.value.indexOf(MARK));
      cursor = {
        path: pathOf(ancestors, node),
        role: place === "key" ? "key" : /^\s*(?:- +)+$/.test(head) ? "item" : "value",
        from: head.length + 1,
        to: written.length - tail.length + 1,
        before,
        hasColon,
        isQuoted: node.type !== "PLAIN",
        read: (path) => document.getIn(path),
      };
      return visit.BREAK;
    },
  });
  return cursor;
}
