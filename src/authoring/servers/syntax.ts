import { isDeepStrictEqual } from "node:util";
import { isRecord } from "../../contract/json.js";

/** Reads and edits the text of a configuration file. An edit keeps every other byte, comments included. */
export interface Syntax {
  /** Throws an error whose message says where the text is wrong. */
  parse(text: string): unknown;
  /** Puts `key` and `value` in the place of the property at `path`. */
  replace(text: string, path: string[], key: string, value: unknown): string;
  add(text: string, parent: string[], key: string, value: unknown): string;
  remove(text: string, path: string[]): string;
}

type Keys = Record<string, unknown>;

/**
 * Changes the object at `path` from `before` to `after`. A new key takes the place of one that goes, so the reverse
 * change puts each key back where it was.
 */
export function editObject(syntax: Syntax, text: string, path: string[], before: Keys, after: Keys): string {
  const added = Object.keys(after).filter((key) => !Object.hasOwn(before, key));
  let edited = text;
  for (const [key, was] of Object.entries(before)) {
    const [place, now] = [[...path, key], after[key]];
    if (!Object.hasOwn(after, key)) {
      const next = added.shift();
      edited = next === undefined ? syntax.remove(edited, place) : syntax.replace(edited, place, next, after[next]);
    } else if (isRecord(was) && isRecord(now)) edited = editObject(syntax, edited, place, was, now);
    else if (!isDeepStrictEqual(was, now)) edited = syntax.replace(edited, place, key, now);
  }
  return added.reduce((sofar, key) => syntax.add(sofar, path, key, after[key]), edited);
}

/** How the items of a list or an object are laid out. */
export interface Layout {
  open: string;
  between: string;
  close: string;
}

export const lineEnding = (text: string): string => (text.includes("\r\n") ? "\r\n" : "\n");

/** The layout of a list or an object in `text`, whose brackets are its first and last characters. */
export function layoutOf(text: string, comments: string[], eol: string): Layout {
  const inside = text.slice(1, -1);
  const indent = /\n([ \t]*)\S/.exec(inside)?.[1] ?? "";
  const [open = "", close = ""] = [/^\s*/, /,?\s*$/].map((pattern) => pattern.exec(inside)?.[0]);
  if (inside.trim() === "") return { open: "", between: ", ", close: "" };
  if (comments.length === 0 && !open.includes("\n"))
    return { open, between: /",["']/.test(inside) ? "," : ", ", close };
  const line = eol + indent;
  return { open: ["", ...comments, ""].join(line), between: `,${line}`, close };
}
