import { type Schema, Validator } from "@cfworker/json-schema";
import type { RJSFSchema, ValidatorType } from "@rjsf/utils";
import type { JsonSchema } from "../../src/contract/contract.js";
import { isRecord } from "../../src/contract/json.js";
import { mapSchema, type SchemaNode, toDraft2020 } from "../../src/contract/schema-dialect.js";
import { resolveLocalRef } from "../../src/contract/schema-fields.js";

/** A branch of a union is offered by its title. */
const titled = (branch: unknown): unknown =>
  isRecord(branch) && !branch.properties && !("const" in branch)
    ? { title: String(branch.type ?? branch["x-types"] ?? "any"), ...branch }
    : branch;

/** A value that no set of controls could hold loses its type, and so is typed as JSON. */
function forControls({
  format,
  pattern,
  additionalProperties,
  patternProperties,
  prefixItems,
  uniqueItems,
  ...node
}: SchemaNode): SchemaNode {
  for (const keyword of ["oneOf", "anyOf"]) if (Array.isArray(node[keyword])) node[keyword] = node[keyword].map(titled);
  const { type, ...untyped } = node;
  const types = [type ?? []].flat().filter((each) => each !== "null");
  const isOpen =
    types.length > 1 ||
    (types[0] === "object" && !node.properties) ||
    (types[0] === "array" && (!isRecord(node.items) || prefixItems !== undefined));
  return isOpen ? { ...untyped, "x-types": types } : { ...node, "x-format": format };
}

const MOST_REFERENCES = 500;

/** Puts each reference's target in its place. One that leads back to itself, or is one too many, is typed as JSON. */
function unfolded(root: SchemaNode): unknown {
  let room = MOST_REFERENCES;
  function unfold(schema: SchemaNode, above: unknown[]): unknown {
    const { $defs, definitions, $schema, $id, ...body } = schema;
    return mapSchema(body, ({ $ref, ...node }) => {
      const target = resolveLocalRef(root, $ref);
      if (!isRecord(target) || above.includes(target) || room-- <= 0) return node;
      return { ...(unfold(target, [...above, target]) as SchemaNode), ...node };
    });
  }
  return unfold(root, [root]);
}

/** The schema that the form is drawn from. Its patterns are left out, since one could stall the page. */
export function formSchemaOf(schema: JsonSchema): RJSFSchema {
  return mapSchema(unfolded(isRecord(schema) ? toDraft2020(schema) : {}), forControls) as RJSFSchema;
}

/** An optional group of fields is left out once all of them are empty. */
export function withoutEmptyGroups(value: unknown, { properties = {}, required = [] }: RJSFSchema): unknown {
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).flatMap(([name, given]) => {
    const schema = properties[name];
    if (typeof schema !== "object" || !schema.properties) return [[name, given]];
    const group = withoutEmptyGroups(given, schema);
    return JSON.stringify(group) === "{}" && !required.includes(name) ? [] : [[name, group]];
  });
  return Object.fromEntries(entries);
}

const plain = (value: unknown): unknown => JSON.parse(JSON.stringify(value));

/** This validator only picks which branch of a schema to draw, and needs no `eval`. The server validates the input. */
export const BRANCH_PICKER: ValidatorType = {
  isValid: (schema, value) =>
    value !== undefined && new Validator(plain(schema) as Schema, "2020-12").validate(plain(value)).valid,
  validateFormData: () => ({ errors: [], errorSchema: {} }),
  rawValidation: () => ({}),
};
