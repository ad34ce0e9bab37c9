import { isRecord } from "../contract/json.js";
import { HIDDEN } from "./credential-patterns.js";

/* Finds the parts of a value that its JSON Schema marks as `format: password` or `writeOnly`. */

type Schema = Record<string, unknown>;

const withSecrets = new WeakMap<object, boolean>();

/** The answer is cached, so that a schema without such a field costs a call one lookup. */
export function hasSecretFields(schema: unknown): schema is Schema {
  if (!isRecord(schema)) return false;
  const found = withSecrets.get(schema) ?? /"format":"password"|"writeOnly":true/.test(JSON.stringify(schema));
  withSecrets.set(schema, found);
  return found;
}

function findNamed(schema: unknown, name: string): unknown {
  if (typeof schema !== "object" || schema === null) return undefined;
  const { $id, $anchor, $dynamicAnchor } = schema as Schema;
  if ($id === name || `#${$anchor ?? $dynamicAnchor}` === name) return schema;
  return Object.values(schema).reduce((found, item) => found ?? findNamed(item, name), undefined);
}

function referenced(root: Schema, reference: unknown): unknown {
  if (typeof reference !== "string") return undefined;
  const [, base = "", pointer] = /^([^#]*)#(\/.*)?$/.exec(reference) ?? [undefined, reference];
  const keys = pointer?.split("/").slice(1) ?? [];
  return keys.reduce(
    (at: unknown, key) => Object(at)[decodeURIComponent(key).replaceAll("~1", "/").replaceAll("~0", "~")],
    base ? findNamed(root, base) : root,
  );
}

/** Every schema that may apply to the same value. A field counts as secret if any branch says so. */
function applicable(root: Schema, schemas: unknown[]): Schema[] {
  const found = new Set(schemas.filter(isRecord));
  for (const schema of found) {
    const dependent = Object.values(Object(schema.dependentSchemas ?? schema.dependencies));
    const others = [schema.allOf, schema.anyOf, schema.oneOf, schema.then, schema.else, dependent].flat();
    for (const other of [referenced(root, schema.$ref ?? schema.$dynamicRef), ...others])
      if (isRecord(other)) found.add(other);
  }
  return [...found];
}

function ofProperty({ properties, patternProperties, ...schema }: Schema, key: string): unknown[] {
  if (isRecord(properties) && Object.hasOwn(properties, key)) return [properties[key]];
  // The patterns are the skill's own and may be slow to match, so each is taken to apply.
  return [...Object.values(Object(patternProperties)), schema.additionalProperties, schema.unevaluatedProperties];
}

function ofItem({ prefixItems, items, additionalItems, contains }: Schema, at: number): unknown[] {
  const tuple = [prefixItems, items].find(Array.isArray);
  return [tuple?.[at] ?? (tuple === items ? additionalItems : items) ?? items, contains];
}

/** Returns a copy with a mark in place of each text or number in a secret field, and calls `found` with each. */
export function hideSecretFields(root: Schema, value: unknown, found: (value: string) => void): unknown {
  function visit(item: unknown, given: unknown[], isWithinSecret: boolean): unknown {
    const schemas = applicable(root, given);
    const isSecret = isWithinSecret || schemas.some(({ format, writeOnly }) => format === "password" || writeOnly);
    if (!isSecret && schemas.length === 0) return item;
    const child = (each: unknown, of: (schema: Schema) => unknown[]) => visit(each, schemas.flatMap(of), isSecret);
    if (Array.isArray(item)) return item.map((each, at) => child(each, (schema) => ofItem(schema, at)));
    if (isRecord(item))
      return Object.fromEntries(
        Object.entries(item).map(([key, each]) => [key, child(each, (schema) => ofProperty(schema, key))]),
      );
    if (!isSecret || (typeof item !== "string" && typeof item !== "number")) return item;
    found(String(item));
    return HIDDEN;
  }
  return visit(value, [root], false);
}
