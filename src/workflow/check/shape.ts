import type { JsonSchema } from "../../contract/contract.js";
import { isRecord } from "../../contract/json.js";
import { resolveLocalRef } from "../../contract/schema-fields.js";

/* Shapes describe what a value may be. They err on the permissive side: an unknown schema keyword forbids nothing. */

const TYPES = ["string", "integer", "fraction", "boolean", "null", "array", "object"] as const;
type Type = (typeof TYPES)[number];

interface Leaf {
  types: readonly Type[];
  values?: unknown[];
  names?: string[];
  required?: string[];
  hasDefault?: boolean;
  /** Whether the schema explicitly allows fields beyond `names`. */
  isOpen?: boolean;
  field?(name: string): InferredShape;
  item?(): InferredShape;
}

export type InferredShape = Leaf | { all: InferredShape[] } | { any: InferredShape[] };

export const ANY: InferredShape = { types: TYPES, isOpen: true };
export const NEVER: InferredShape = { any: [] };
export const NUMBER: InferredShape = { types: ["integer", "fraction"] };

/** Beyond this many references and alternatives in one place, the rest is treated as `ANY`. */
const MAX_NODES = 200;

function typeOf(value: unknown): Type {
  if (typeof value === "number") return Number.isInteger(value) ? "integer" : "fraction";
  return value === null ? "null" : Array.isArray(value) ? "array" : (typeof value as Type);
}

export const valueShape = (value: unknown): InferredShape => ({ types: [typeOf(value)], values: [value] });
export const listShape = (item: InferredShape): InferredShape => ({ types: ["array"], item: () => item });

export function recordShape(fields: Map<string, InferredShape>): InferredShape {
  return { types: ["object"], names: [...fields.keys()], field: (name) => fields.get(name) ?? NEVER };
}

function leafOf(node: Record<string, unknown>, root: JsonSchema): Leaf {
  const properties = isRecord(node.properties) ? node.properties : {};
  const values = "const" in node ? [node.const] : Array.isArray(node.enum) ? node.enum : undefined;
  const named = [node.type ?? TYPES, node.nullable ? "null" : []].flat();
  const allowed = TYPES.filter((type) => named.includes(type) || (named.includes("number") && /^[if]/.test(type)));
  const others = node.patternProperties ? true : node.additionalProperties;
  return {
    types: allowed.filter((type) => !values || values.some((value) => typeOf(value) === type)),
    values,
    names: Object.keys(properties),
    required: Array.isArray(node.required) ? node.required : [],
    hasDefault: "default" in node,
    isOpen: Boolean(others ?? node.unevaluatedProperties),
    field: (name) => schemaShape(root, Object.hasOwn(properties, name) ? properties[name] : (others ?? true)),
    item: () => schemaShape(root, node.prefixItems ? true : (node.items ?? true)),
  };
}

export function schemaShape(
  root: JsonSchema = true,
  schema: unknown = root,
  budget = { left: MAX_NODES },
): InferredShape {
  if (schema === false) return NEVER;
  // An inner `$id` changes what the references under it mean.
  if (!isRecord(schema) || budget.left-- <= 0 || (schema !== root && "$id" in schema)) return ANY;
  const inner = (members: unknown) => (members as unknown[]).map((member) => schemaShape(root, member, budget));
  const all = [
    leafOf(schema, root),
    ...inner("$ref" in schema ? [resolveLocalRef(root, schema.$ref) ?? true] : []),
    ...inner(Array.isArray(schema.allOf) ? schema.allOf : []),
    ...[schema.anyOf, schema.oneOf].filter(Array.isArray).map((members) => ({ any: inner(members) })),
  ];
  return { all };
}

export function leavesOf(shape: InferredShape): Leaf[] {
  return "all" in shape ? shape.all.flatMap(leavesOf) : "any" in shape ? shape.any.flatMap(leavesOf) : [shape];
}

/** Whether a test of leaves holds of the whole: of all its parts, or of any of its alternatives. */
export function allows(shape: InferredShape, test: (leaf: Leaf) => boolean): boolean {
  if ("all" in shape) return shape.all.every((part) => allows(part, test));
  return "any" in shape ? shape.any.some((part) => allows(part, test)) : test(shape);
}

export const typesOf = (shape: InferredShape): Type[] =>
  TYPES.filter((type) => allows(shape, (leaf) => leaf.types.includes(type)));
export const namesOf = (shape: InferredShape): string[] => [
  ...new Set(leavesOf(shape).flatMap(({ names = [] }) => names)),
];

function within(shape: InferredShape, type: Type, pick: (leaf: Leaf) => InferredShape | undefined): InferredShape {
  if (leavesOf(shape).length > MAX_NODES * 5) return ANY;
  const map = (part: InferredShape): InferredShape => {
    if ("all" in part) return { all: part.all.map(map) };
    if ("any" in part) return { any: part.any.map(map) };
    return part.types.includes(type) ? (pick(part) ?? ANY) : NEVER;
  };
  return map(shape);
}

export const fieldOf = (shape: InferredShape, name: string): InferredShape =>
  within(shape, "object", (leaf) => leaf.field?.(name));
export const itemOf = (shape: InferredShape): InferredShape => within(shape, "array", (leaf) => leaf.item?.());

/** Whether the schemas name other fields but not this one, and do not explicitly allow more. */
export function isUndeclared(shape: InferredShape, name: string): boolean {
  const names = namesOf(shape);
  return names.length > 0 && !names.includes(name) && !leavesOf(shape).some(({ isOpen }) => isOpen);
}

export function typesInWords(shape: InferredShape): string {
  const words = { string: "text", integer: "a whole number", fraction: "a number", boolean: "a boolean", null: "null" };
  const all = { ...words, array: "a list", object: "an object" };
  const types = typesOf(shape);
  return types
    .filter((type) => type !== "integer" || !types.includes("fraction"))
    .map((type) => all[type])
    .join(" or ");
}
