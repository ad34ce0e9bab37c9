import { isNode, isSeq } from "yaml";
import type { Action, JsonSchema } from "../../contract/contract.js";
import type { Path } from "../../contract/document.js";
import type { Cursor } from "./cursor.js";
import { SchemaView } from "./schema-view.js";

/** Looks up the action that a step names. Returns `undefined` for a skill that does not load. */
export type ActionNamed = (reference: unknown) => Promise<Action | undefined>;

const CALL = /^steps\.#(?:\.parallel\.#)*(\.undo|\.fallback\.#)?(?=\.|$)/;

/** The path of the action that contains a YAML path, or the empty path outside any action. */
export const sectionOf = (path: Path): Path => (path[0] === "actions" && path.length > 1 ? path.slice(0, 2) : []);

/** Finds the step, fallback or undo that contains a YAML path. `rest` is the remainder of the path within it. */
export function callAround(path: Path): { step: Path; call: Path; rest: Path } | undefined {
  const start = sectionOf(path).length;
  const words = path.slice(start).map((key) => (typeof key === "number" ? "#" : key));
  const [whole, inner = ""] = CALL.exec(words.join(".")) ?? [];
  if (!whole) return undefined;
  const end = start + whole.split(".").length;
  return { step: path.slice(0, end - inner.split(".").length + 1), call: path.slice(0, end), rest: path.slice(end) };
}

/** The skill of each step in a list, by the step's name, up to an index. */
function stepsIn(cursor: Cursor, list: Path, end: unknown = Number.POSITIVE_INFINITY): [string, unknown][] {
  const node = cursor.read(list);
  return (isSeq(node) ? node.items.slice(0, Number(end)) : []).flatMap((_item, at): [string, unknown][] => {
    const [name, skill] = ["name", "skill"].map((key) => cursor.read([...list, at, key]));
    if (typeof skill !== "string") return stepsIn(cursor, [...list, at, "parallel"]);
    return [[String(name ?? skill.replace(/^.*\/|[:@][^/]*$/g, "")), skill]];
  });
}

/** The schema of the value at a dotted name in an expression, such as `steps.page.output`. */
export async function expressionSchema(cursor: Cursor, names: string[], actionNamed: ActionNamed): Promise<SchemaView> {
  const section = sectionOf(cursor.path);
  const around = callAround(cursor.path);
  const undone = around?.call.at(-1) === "undo" ? 1 : 0;
  const end = around && Number(around.step[section.length + 1]) + undone;
  const steps = new Map(stepsIn(cursor, [...section, "steps"], end));
  const [first, step = "", part, ...rest] = names;
  if (first === "input") {
    const node = cursor.read([...section, "input"]) ?? cursor.read(["input"]);
    return new SchemaView(isNode(node) ? (node.toJSON() as JsonSchema) : true).at(names.slice(1));
  }
  if (first === "steps" && part === "output")
    return new SchemaView((await actionNamed(steps.get(step)))?.output).at(rest);
  const ended = (skill: unknown) => ({ description: skill, properties: { output: {}, skipped: { type: "boolean" } } });
  const properties = {
    input: { description: "The workflow's input." },
    steps: { properties: Object.fromEntries([...steps].map(([name, skill]) => [name, ended(skill)])) },
    os: { type: "string" },
    ...(around && cursor.read([...around.step, "each"]) !== undefined && { item: {} }),
    ...(around?.call.at(-2) === "fallback" && { error: { properties: { code: {}, message: {}, details: {} } } }),
  };
  return new SchemaView({ properties }).at(names);
}
