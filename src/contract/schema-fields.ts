import type { JsonSchema } from "./contract.js";
import { isRecord, pointerToPath } from "./json.js";

/** What a schema says of one value, with its references and alternatives folded in. */
export interface Shape {
  /** JSON type names. Empty where any type will do. */
  types: string[];
  description?: string;
  default?: unknown;
  choices?: unknown[];
  format?: string;
  contentEncoding?: string;
  /** The schema of an array's items. */
  items?: unknown;
}

export interface Field extends Shape {
  name: string;
  required: boolean;
}

type Node = Record<string, unknown>;

export function resolveLocalRef(root: JsonSchema, ref: unknown): unknown {
  if (typeof ref !== "string" || !/^#(\/|$)/.test(ref)) return undefined;
  const step = (node: unknown, key: string | number) => (node instanceof Object ? (node as Node)[key] : undefined);
  return pointerToPath(decodeURIComponent(ref.slice(1))).reduce(step, root);
}

/** A schema and those that it takes in through `$ref` and the given combinators. */
export function flatten(root: JsonSchema, schema: unknown, combinators: string[]): Node[] {
  const found = new Set<Node>(isRecord(schema) ? [schema] : []);
  for (const node of found) {
    const members = [resolveLocalRef(root, node.$ref), ...combinators.flatMap((keyword) => node[keyword])];
    for (const member of members.filter(isRecord)) found.add(member);
  }
  return [...found];
}

function jsonType(value: unknown): string {
  if (value === null) return "null";
  return Array.isArray(value) ? "array" : typeof value;
}

export function shapeOf(root: JsonSchema, schema: unknown): Shape {
  const nodes = flatten(root, schema, ["allOf", "anyOf", "oneOf"]);
  const first = (keyword: string) => nodes.find((node) => node[keyword] !== undefined)?.[keyword];
  const choices = nodes.flatMap((node) => ("const" in node ? [node.const] : Array.isArray(node.enum) ? node.enum : []));
  const types = new Set([...nodes.flatMap((node) => node.type ?? []), ...choices.map(jsonType)] as string[]);
  return {
    types: [...types],
    description: first("description") as string | undefined,
    default: first("default"),
    choices: choices.length > 0 ? choices : undefined,
    format: first("format") as string | undefined,
    contentEncoding: first("contentEncoding") as string | undefined,
    items: first("items"),
  };
}

/** The named fields of an input, or of a part of it, from every alternative of its schema. */
export function fieldsOf(root: JsonSchema, schema: unknown = root): Field[] {
  const required = new Set(flatten(root, schema, ["allOf"]).flatMap((node) => (node.required ?? []) as string[]));
  const schemas = new Map<string, unknown[]>();
  for (const node of flatten(root, schema, ["allOf", "anyOf", "oneOf"])) {
    for (const [name, field] of Object.entries(isRecord(node.properties) ? node.properties : {})) {
      schemas.set(name, [...(schemas.get(name) ?? []), field]);
    }
  }
  for (const name of required) if (!schemas.has(name)) schemas.set(name, []);
  return Array.from(schemas, ([name, anyOf]) => {
    const shape = shapeOf(root, { anyOf });
    return { ...shape, name, required: required.has(name) && shape.default === undefined };
  });
}

/** Whether a field holds a path, or a list of them. */
export function takesPath(root: JsonSchema, { format, items }: Field): boolean {
  return (format ?? shapeOf(root, items).format) === "path";
}
