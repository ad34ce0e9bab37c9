import { parse, TomlError } from "smol-toml";
import { isRecord } from "../../contract/json.js";
import { valueAt } from "../../guard/reading.js";
import { type Layout, layoutOf, lineEnding, type Syntax } from "./syntax.js";

/*
 * The TOML library gives no positions, so this file finds them by asking it which pieces of the text parse. A statement
 * is the shortest run of lines that does, and its key ends at the first `=` that leaves a valid key before it.
 */

interface Statement {
  /** The keys from the top of the file. */
  path: string[];
  /** The table that it is in. A header is in its own. */
  table: string[];
  start: number;
  /** The end of its last line, before the line break. */
  end: number;
  /** Absent for a header. */
  value?: { keyStart: number; keyEnd: number; start: number; end: number };
}

function parsed(text: string): object | undefined {
  try {
    return parse(text, { integersAsBigInt: "asNeeded" });
  } catch (error) {
    if (error instanceof TomlError) return undefined;
    throw error;
  }
}

/** The keys that lead to the only value of a parsed key or header. */
function keysOf(value: unknown): string[] {
  const [key, inner] = (isRecord(value) && Object.entries(value)[0]) || [];
  return key === undefined ? [] : [key, ...keysOf(inner)];
}

const positionsOf = (text: string, pattern: RegExp): number[] =>
  Array.from(text.matchAll(pattern), ({ index }) => index);

function statementsOf(text: string): Statement[] {
  const statements: Statement[] = [];
  let [start, table] = [0, [] as string[]];
  for (const { index: end, 0: lineBreak } of text.matchAll(/\r?\n|$/g)) {
    const own = text.slice(start, end);
    const content = parsed(own);
    if (!content) continue;
    if (own.trimStart().startsWith("[")) {
      table = keysOf(content);
      statements.push({ path: table, table, start, end });
    } else if (Object.keys(content).length > 0) {
      const equals = positionsOf(own, /=/g).find((at) => parsed(`${own.slice(0, at)}=0`)) as number;
      const comment = positionsOf(own, /#/g).find((at) => parsed(own.slice(0, at)));
      const value = {
        keyStart: start + own.search(/\S/),
        keyEnd: start + own.slice(0, equals).trimEnd().length,
        start: start + equals + 1 + own.slice(equals + 1).search(/\S/),
        end: start + own.slice(0, comment).trimEnd().length,
      };
      statements.push({ path: [...table, ...keysOf(parsed(`${own.slice(0, equals)}=0`))], table, start, end, value });
    }
    start = end + lineBreak.length;
  }
  return statements;
}

const startsWith = (path: string[], prefix: string[]): boolean => prefix.every((key, at) => path[at] === key);
const dotted = (keys: string[]): string =>
  keys.map((key) => (/^[\w-]+$/.test(key) ? key : JSON.stringify(key))).join(".");
const splice = (text: string, start: number, end: number, content: string): string =>
  text.slice(0, start) + content + text.slice(end);

function render(value: unknown, { open, between, close }: Layout = { open: "", between: ", ", close: "" }): string {
  if (Array.isArray(value))
    return `[${value.length > 0 ? open + value.map((item) => render(item)).join(between) + close : ""}]`;
  if (!isRecord(value)) return typeof value === "string" ? JSON.stringify(value) : String(value);
  const pairs = Object.entries(value).map(([key, item]) => `${dotted([key])} = ${render(item)}`);
  return pairs.length > 0 ? `{ ${pairs.join(", ")} }` : "{}";
}

/** A new list takes the layout of the old one, and the comments that were in it. */
function listLayout(list: string, eol: string): Layout | undefined {
  if (!list.startsWith("[")) return undefined;
  const comments = positionsOf(list, /#/g).flatMap((at) => {
    const lineStart = list.lastIndexOf("\n", at) + 1;
    const isFirst = !positionsOf(list.slice(lineStart, at), /#/g).some((other) => isComment(lineStart + other));
    return isFirst && isComment(at) ? (/.*/.exec(list.slice(at))?.[0] ?? "") : [];
  });
  function isComment(at: number): boolean {
    return parsed(`a=${list.slice(0, at)}\n]`) !== undefined;
  }
  return layoutOf(list, comments, eol);
}

/** Writes the inline table that holds the table at `path` anew. Returns `undefined` if no inline table holds it. */
function editInline(text: string, path: string[], change: (pairs: [string, unknown][]) => [string, unknown][]) {
  const holder = statementsOf(text).find((each) => each.value && startsWith(path, each.path));
  if (!holder?.value) return undefined;
  const edit = (table: unknown, [key, ...rest]: string[]): object =>
    key === undefined
      ? Object.fromEntries(change(Object.entries(table as object)))
      : { ...(table as object), [key]: edit(valueAt(table, key), rest) };
  const edited = edit(valueAt(parsed(text), ...holder.path), path.slice(holder.path.length));
  return splice(text, holder.value.start, holder.value.end, render(edited));
}

export const tomlSyntax: Syntax = {
  parse(text) {
    try {
      return parse(text, { integersAsBigInt: "asNeeded" });
    } catch (error) {
      // The library's own message quotes the lines around the error, which may hold a token.
      throw error instanceof TomlError ? new Error(`line ${error.line} is not TOML`) : error;
    }
  },

  replace(text, path, key, value) {
    const parent = path.slice(0, -1);
    const inline = editInline(text, parent, (pairs) =>
      pairs.map((pair) => (pair[0] === path.at(-1) ? [key, value] : pair)),
    );
    if (inline !== undefined) return inline;
    const own = statementsOf(text).find((each) => each.path.length === path.length && startsWith(each.path, path));
    if (!own?.value) return this.remove(this.add(text, parent, key, value), path);
    const { keyStart, keyEnd, start, end } = own.value;
    const edited = splice(text, start, end, render(value, listLayout(text.slice(start, end), lineEnding(text))));
    return splice(edited, keyStart, keyEnd, dotted([...parent.slice(own.table.length), key]));
  },

  add(text, parent, key, value) {
    const inline = editInline(text, parent, (pairs) => [...pairs, [key, value]]);
    if (inline !== undefined) return inline;
    const last = statementsOf(text).findLast(
      ({ path, table }) => startsWith(path, parent) && startsWith(parent, table),
    );
    if (!last) throw new Error(`\`${dotted(parent)}\` has no line of its own`);
    const indent = /^[ \t]*/.exec(text.slice(last.start))?.[0];
    const line = `${indent}${dotted([...parent.slice(last.table.length), key])} = ${render(value)}`;
    return splice(text, last.end, last.end, lineEnding(text) + line);
  },

  remove(text, path) {
    const inline = editInline(text, path.slice(0, -1), (pairs) => pairs.filter(([key]) => key !== path.at(-1)));
    const own = inline === undefined ? statementsOf(text).filter((each) => startsWith(each.path, path)) : [];
    const withoutLine = (sofar: string, { start, end }: Statement) =>
      sofar.slice(0, start).replace(/\r?\n$/, "") + sofar.slice(end);
    return own.reduceRight(withoutLine, inline ?? text);
  },
};
