import {
  applyEdits,
  createScanner,
  findNodeAtLocation,
  type JSONPath,
  modify,
  type Node,
  type ParseError,
  parse,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import { SkillcellError } from "../contract/errors.js";
import { HOOK_NAME, WRAPPER_NAME } from "./places.js";
import { valueAt } from "./reading.js";

/* Edits one list in the text of an agent's JSON settings, and keeps all else as the user wrote it, comments included. */

const isOurs = (item: unknown): boolean =>
  [HOOK_NAME, WRAPPER_NAME].some((name) => JSON.stringify(item).includes(`/${name}`));
const isObject = (value: unknown): value is object =>
  typeof value === "object" && value !== null && !Array.isArray(value);

function listIn(file: string, text: string, list: string[]): unknown[] {
  const errors: ParseError[] = [];
  const settings: unknown = parse(text.replace(/^\uFEFF/, " "), errors, { allowTrailingComma: true });
  const refuse = (problem: string) =>
    new SkillcellError("invalid_config", `Cannot edit \`${file}\`: ${problem}.`, {
      hint: "Nothing was changed. Correct that file, and try again.",
    });
  const [error] = errors;
  if (error)
    throw refuse(
      `line ${text.slice(0, error.offset).split("\n").length} is not JSON (${printParseErrorCode(error.error)})`,
    );
  for (const depth of list.keys()) {
    const holder = valueAt(settings, ...list.slice(0, depth));
    if (holder !== undefined && !isObject(holder))
      throw refuse(`${depth > 0 ? `\`${list.slice(0, depth).join(".")}\`` : "it"} is not an object`);
  }
  const items = valueAt(settings, ...list);
  if (items !== undefined && !Array.isArray(items)) throw refuse(`\`${list.join(".")}\` is not a list`);
  return items ?? [];
}

function set(text: string, path: JSONPath, value: unknown): string {
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const formattingOptions = { insertSpaces: !indent.includes("\t"), tabSize: indent.length };
  return applyEdits(text, modify(text, path, value, { formattingOptions }));
}

/** Deletes a list item or a property, with one comma. `modify` would also delete the comments beside it. */
export function cut(text: string, path: JSONPath): string {
  const found = findNodeAtLocation(parseTree(text) as Node, path) as Node;
  const node = found.parent?.type === "property" ? found.parent : found;
  const siblings = node.parent?.children ?? [];
  const commaAfter = (each: Node | undefined) => {
    if (!each) return undefined;
    const scanner = createScanner(text, true);
    scanner.setPosition(each.offset + each.length);
    scanner.scan();
    return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
  };
  const comma = commaAfter(node) ?? commaAfter(siblings[siblings.indexOf(node) - 1]);
  const end = node.offset + node.length;
  // The line break before the node goes too, unless something else follows on its line.
  const start = /^,?[ \t]*\r?\n/.test(text.slice(end)) ? text.slice(0, node.offset).trimEnd().length : node.offset;
  const edits = [{ offset: start, length: end - start, content: "" }];
  return applyEdits(text, comma === undefined ? edits : [...edits, { offset: comma, length: 1, content: "" }]);
}

/** Takes our items out. A hook that the user put into our group stays. */
function withoutOurs(file: string, text: string, list: string[]): string {
  const items = listIn(file, text, list);
  const at = items.findIndex(isOurs);
  if (at < 0) return text;
  const hooks = valueAt(items[at], "hooks");
  const inner = Array.isArray(hooks) && hooks.length > 1 ? hooks.findIndex(isOurs) : -1;
  return withoutOurs(file, cut(text, inner < 0 ? [...list, at] : [...list, at, "hooks", inner]), list);
}

export function withItem(file: string, text: string, list: string[], item: unknown): string {
  const ours = listIn(file, text, list).filter(isOurs);
  if (JSON.stringify(ours) === JSON.stringify([item])) return text;
  // Our item goes last, because Codex keeps its trust in the user's hooks by their positions.
  return set(withoutOurs(file, text, list), [...list, -1], item);
}

/** Also deletes the list and the objects around it, if nothing is left in them. */
export function withoutItem(file: string, text: string, list: string[]): string {
  // A broken file that the guard is not in must not keep the user from removing the guard from other agents.
  if (!isOurs(text)) return text;
  let edited = withoutOurs(file, text, list);
  for (let depth = list.length; depth > 0 && edited !== text; depth--) {
    const path = list.slice(0, depth);
    const node = findNodeAtLocation(parseTree(edited) as Node, path) as Node;
    if (edited.slice(node.offset + 1, node.offset + node.length - 1).trim() === "") edited = cut(edited, path);
  }
  return edited;
}
