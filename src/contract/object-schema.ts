import type { JsonSchema } from "./contract.js";
import { aliasesOf } from "./field-names.js";
import { isRecord } from "./json.js";
import { mapSchema, rebased, type SchemaNode, toDraft2020 } from "./schema-dialect.js";
import { fieldsOf, flatten, shapeOf } from "./schema-fields.js";

type ObjectSchema = SchemaNode & { type: "object" };

export interface Advertised {
  schema: ObjectSchema;
  /** The one field that holds the value, where that need not be an object. */
  wrapper?: string;
  /** An object schema with combinators at its root, which MCP asks a server to keep. */
  whole?: ObjectSchema;
}

/** Model providers refuse these at a tool's root. */
const COMBINATORS = ["$ref", "allOf", "anyOf", "oneOf", "not", "enum", "const"];

/** Merges every alternative's fields into one object. This is looser than the original schema, which still checks each call. */
function merged(root: SchemaNode): ObjectSchema {
  const choices = new Map<string, Map<string, unknown>>();
  for (const { properties } of flatten(root, root, ["allOf", "anyOf", "oneOf"])) {
    for (const [name, schema] of Object.entries(isRecord(properties) ? properties : {}))
      choices.set(name, (choices.get(name) ?? new Map()).set(JSON.stringify(schema), schema));
  }
  const properties = Object.fromEntries(
    Array.from(choices, ([name, each]) => [
      name,
      each.size > 1 ? { anyOf: [...each.values()] } : [...each.values()][0],
    ]),
  );
  const required = fieldsOf(root).flatMap((field) => (field.required ? [field.name] : []));
  const { description, $defs, definitions } = root;
  const dropDangling = ({ $ref, ...node }: SchemaNode) =>
    /^#\/(?:\$defs|definitions)\//.test(String($ref)) ? { ...node, $ref } : node;
  const whole = { type: "object", description, properties, required, $defs, definitions };
  return JSON.parse(JSON.stringify(mapSchema(whole, dropDangling)));
}

/** Some clients take only mappings as the schemas of fields. */
function withoutBooleans(root: SchemaNode): ObjectSchema {
  const fields = Object.entries(isRecord(root.properties) ? root.properties : {}).map(([name, each]) => [
    name,
    typeof each !== "boolean" ? each : each ? {} : { not: {} },
  ]);
  return { ...root, type: "object", properties: Object.fromEntries(fields) };
}

function wrapped(root: SchemaNode, wrapper: string): Advertised {
  const properties = { [wrapper]: rebased(root, `#/properties/${wrapper}`) };
  return { schema: { type: "object", properties, required: [wrapper] }, wrapper };
}

const isObjectOnly = (types: string[]): boolean => types.every((type) => type === "object");
const rootOf = (schema: JsonSchema | undefined): SchemaNode => (isRecord(schema) ? toDraft2020(schema) : {});

/** Keywords of the root that speak of its fields by their own names. A tool's schema is only looser without them. */
const NAMING = /^(?:if|then|else|dependencies|dependent(?:Required|Schemas)|propertyNames|default|examples)$/;

function withAliases(root: ObjectSchema, aliases: Map<string, string>): ObjectSchema {
  // A reference to the root or to a field must still find the own names, since only the top level is mapped back.
  let isReferenced = false;
  const { $defs, ...body } = mapSchema(root, (node) => {
    if (!/^#(?:$|\/properties\/)/.test(String(node.$ref))) return node;
    isReferenced = true;
    return { ...node, $ref: `#/$defs/_input${String(node.$ref).slice(1)}` };
  }) as ObjectSchema;
  const { $id: _id, $schema: _dialect, ...original } = body;
  const properties = Object.entries(body.properties as Record<string, SchemaNode>).map(([name, field]) => {
    const description = [`The field \`${name}\`.`, field.description ?? []].flat().join(" ");
    return aliases.has(name) ? [aliases.get(name), { ...field, description }] : [name, field];
  });
  return {
    ...Object.fromEntries(Object.entries(body).filter(([keyword]) => !NAMING.test(keyword))),
    type: "object",
    properties: Object.fromEntries(properties),
    ...(Array.isArray(body.required) && { required: body.required.map((name) => aliases.get(name) ?? name) }),
    ...((isReferenced || $defs !== undefined) && {
      $defs: { ...($defs as object), ...(isReferenced ? { _input: original } : {}) },
    }),
  };
}

/** An input's schema as tools declare it: that of `inputAsObject`, with field names that every provider accepts. */
export function advertiseInput(schema: JsonSchema | undefined): Advertised {
  const [plain, aliases] = [inputAsObject(schema), aliasesOf(schema)];
  return aliases.size === 0 || plain.wrapper ? plain : { schema: withAliases(plain.schema, aliases) };
}

/** An input's schema in 2020-12, with a plain object at its root. */
export function inputAsObject(schema: JsonSchema | undefined): Advertised {
  const root = rootOf(schema);
  if (!isObjectOnly(shapeOf(root, root).types)) return wrapped(root, "input");
  if (!COMBINATORS.some((keyword) => keyword in root)) return { schema: withoutBooleans(root) };
  const whole = root.type === "object" && root.properties ? withoutBooleans(root) : undefined;
  return { schema: withoutBooleans(merged(root)), whole };
}

function isUnicodePattern(source: unknown): boolean {
  try {
    return new RegExp(String(source), "u").unicode;
  } catch {
    return false;
  }
}

/** Clients read patterns with the Unicode flag, and keep one schema for each `$id`, whichever tool it came with. */
function clientsCanCheck(root: SchemaNode): boolean {
  let can = true;
  mapSchema(root, (node) => {
    const patterns = [node.pattern ?? "", ...Object.keys(node.patternProperties ?? {})];
    can &&= node.$id === undefined && patterns.every(isUnicodePattern);
    return node;
  });
  return can;
}

/** A truncated result has a `_truncated` field, so a schema that forbids unknown fields must declare it. */
function withCutMark(schema: ObjectSchema): ObjectSchema {
  if ((schema.additionalProperties ?? schema.unevaluatedProperties ?? true) === true) return schema;
  const _truncated = { type: "string", description: "Present only where the result was cut to fit." };
  return { ...schema, properties: { _truncated, ...(schema.properties as object) } };
}

/**
 * An output's schema as tools declare it. Clients check results against this, so it accepts all that the original does.
 * Returns `undefined` for a schema that clients would misread.
 */
export function advertiseOutput(schema: JsonSchema | undefined): Advertised | undefined {
  if (!isRecord(schema)) return undefined;
  const written = rootOf(schema);
  const root = written.$id === undefined ? written : rebased(written, "#");
  if (!clientsCanCheck(root)) return undefined;
  return root.type === "object" ? { schema: withCutMark(withoutBooleans(root)) } : wrapped(root, "result");
}
