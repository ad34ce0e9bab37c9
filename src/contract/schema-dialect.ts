import { isRecord } from "./json.js";

export type SchemaNode = Record<string, unknown>;

const HOLDS_SCHEMAS =
  /^(?:allOf|anyOf|oneOf|not|if|then|else|items|prefixItems|contains|propertyNames|contentSchema|(?:additional|unevaluated)(?:Items|Properties))$/;
const NAMES_SCHEMAS = /^(?:properties|patternProperties|\$defs|definitions|dependentSchemas|dependencies)$/;

/** A copy with a change made to every subschema. Data, such as a `default`, is left alone. */
export function mapSchema(schema: unknown, change: (node: SchemaNode) => SchemaNode): unknown {
  if (Array.isArray(schema)) return schema.map((each) => mapSchema(each, change));
  if (!isRecord(schema)) return schema;
  const mapNamed = (named: SchemaNode) =>
    Object.fromEntries(Object.entries(named).map(([name, each]) => [name, mapSchema(each, change)]));
  const entries = Object.entries(schema).map(([key, value]) => {
    if (HOLDS_SCHEMAS.test(key)) return [key, mapSchema(value, change)];
    return [key, NAMES_SCHEMAS.test(key) && isRecord(value) ? mapNamed(value) : value];
  });
  return change(Object.fromEntries(entries));
}

function upgrade({ items, additionalItems, dependencies, definitions, $id, ...node }: SchemaNode): SchemaNode {
  const anchor = /^#(.*)/.exec(String($id))?.[1];
  const [prefixItems, rest] = Array.isArray(items) ? [items, additionalItems] : [node.prefixItems, items];
  const dependents = (isList: boolean) => {
    const found = Object.entries(dependencies ?? {}).filter(([, each]) => Array.isArray(each) === isList);
    return found.length > 0 ? Object.fromEntries(found) : undefined;
  };
  const changed = {
    $id: anchor === undefined ? $id : undefined,
    // Generators also write a node's own pointer there, which needs no anchor.
    $anchor: /^[A-Za-z_][\w.-]*$/.test(anchor ?? "") ? anchor : undefined,
    prefixItems,
    items: rest,
    dependentRequired: dependents(true),
    dependentSchemas: dependents(false),
    $defs: isRecord(definitions) ? { ...definitions, ...(node.$defs as object) } : undefined,
    $ref:
      typeof node.$ref === "string"
        ? node.$ref
            .replace(/(?<!\/properties)\/definitions\//g, "/$$defs/")
            .replace(/\/items\/(?=\d)/g, "/prefixItems/")
        : undefined,
  };
  return { ...node, ...Object.fromEntries(Object.entries(changed).filter(([, value]) => value !== undefined)) };
}

/** Converts a schema to JSON Schema 2020-12. */
export function toDraft2020(schema: SchemaNode): SchemaNode {
  const { $schema, ...body } = schema;
  if (/\/(?:draft-0[67]|2019-09)\//.test(String($schema))) return mapSchema(body, upgrade) as SchemaNode;
  return String($schema).includes("/2020-12/") ? schema : body;
}

/** Rewrites a schema's local references, for use at `pointer` within another document. */
export function rebased(schema: SchemaNode, pointer: string): SchemaNode {
  const { $id, $schema: _dialect, ...body } = schema;
  return mapSchema(body, (node) => {
    const ref = typeof node.$ref === "string" ? node.$ref.replace(String($id ?? ""), "") : "x";
    return /^(?:#\/|#?$)/.test(ref) ? { ...node, $ref: pointer + ref.slice(1) } : node;
  }) as SchemaNode;
}
