import {
  findNodeAtLocation,
  type Node,
  type ParseError,
  parse,
  parseTree,
  printParseErrorCode,
  visit,
} from "jsonc-parser";
import { isRecord } from "../../contract/json.js";
import { cut } from "../../guard/settings-file.js";
import { type Layout, layoutOf, lineEnding, type Syntax } from "./syntax.js";

const nodeAt = (text: string, path: string[]): Node => findNodeAtLocation(parseTree(text) as Node, path) as Node;
const endOf = ({ offset, length }: Node): number => offset + length;
const splice = (text: string, start: number, end: number, content: string): string =>
  text.slice(0, start) + content + text.slice(end);

function render(value: unknown, layout?: Layout): string {
  if (!Array.isArray(value) && !isRecord(value)) return JSON.stringify(value);
  const isList = Array.isArray(value);
  const items = Object.entries(value).map(([key, item]) => (isList ? "" : `${JSON.stringify(key)}: `) + render(item));
  const pad = isList ? "" : " ";
  const { open, between, close } = layout ?? { open: pad, between: ", ", close: pad };
  const inside = items.length > 0 ? open + items.join(between) + close : "";
  return isList ? `[${inside}]` : `{${inside}}`;
}

/** A new value takes the layout of the old one, and the comments that were in it. */
function layoutAt(text: string, node: Node): Layout | undefined {
  if (!node.children) return undefined;
  const own = text.slice(node.offset, endOf(node));
  const comments: string[] = [];
  visit(own, { onComment: (offset, length) => void comments.push(own.slice(offset, offset + length)) });
  return layoutOf(own, comments, lineEnding(text));
}

/** JSON, with the comments and last commas that editors allow. */
export const jsonSyntax: Syntax = {
  parse(text) {
    const errors: ParseError[] = [];
    const value: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
    const [first] = errors;
    if (!first) return value;
    const line = text.slice(0, first.offset).split("\n").length;
    throw new Error(`line ${line} is not JSON (${printParseErrorCode(first.error)})`);
  },

  replace(text, path, key, value) {
    const [name, node] = (nodeAt(text, path).parent as Node).children as [Node, Node];
    const edited = splice(text, node.offset, endOf(node), render(value, layoutAt(text, node)));
    return splice(edited, name.offset, endOf(name), JSON.stringify(key));
  },

  add(text, parent, key, value) {
    const holder = nodeAt(text, parent);
    const last = holder.children?.at(-1);
    const property = `${JSON.stringify(key)}: ${render(value)}`;
    if (!last) return splice(text, holder.offset + 1, holder.offset + 1, property);
    const space = /(?:\r?\n)?[ \t]*$/.exec(text.slice(holder.offset, last.offset))?.[0];
    return splice(text, endOf(last), endOf(last), `,${space}${property}`);
  },

  remove(text, path) {
    const property = nodeAt(text, path).parent as Node;
    const siblings = property.parent?.children ?? [];
    const previous = siblings[siblings.indexOf(property) - 1];
    const isPlain = previous && /^\s*,\s*$/.test(text.slice(endOf(previous), property.offset));
    return isPlain ? splice(text, endOf(previous), endOf(property), "") : cut(text, path);
  },
};
