import { type Schema, Validator } from "@cfworker/json-schema";
import { mergeSchemas, type RJSFSchema, retrieveSchema, type ValidatorType } from "@rjsf/utils";
import type { JsonSchema } from "../../src/contract/contract.js";
import { isRecord } from "../../src/contract/json.js";
import { mapSchema, type SchemaNode, toDraft2020 } from "../../src/contract/schema-dialect.js";
import { resolveLocalRef } from "../../src/contract/schema-fields.js";

const MOST_REFERENCES = 500;

export const nodeOf = (schema: unknown): SchemaNode => (isRecord(schema) ? schema : {});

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

/** Leaves out what the validator would check with a regular expression, since one could stall the page. */
function withoutPatterns({ format, pattern, patternProperties, ...node }: SchemaNode): SchemaNode {
  return format === undefined ? node : { ...node, "x-format": format };
}

/** The schema that the form is drawn from. */
export function formSchemaOf(schema: JsonSchema): SchemaNode {
  return mapSchema(unfolded(isRecord(schema) ? toDraft2020(schema) : {}), withoutPatterns) as SchemaNode;
}

const plain = (value: unknown): unknown => JSON.parse(JSON.stringify(value));

/** This check only picks which parts of a schema to draw, and needs no `eval`. The server validates the input. */
export function fits(schema: unknown, value: unknown): boolean {
  return value !== undefined && new Validator(plain(schema) as Schema, "2020-12").validate(plain(value)).valid;
}

const CONDITION_CHECKER: ValidatorType = {
  isValid: fits,
  validateFormData: () => ({ errors: [], errorSchema: {} }),
  rawValidation: () => ({}),
};

export const isConditional = (schema: SchemaNode): boolean => "if" in schema || "allOf" in schema;

/** Merges in a schema's `allOf`, and the branches of its conditions that apply to a value. */
export function applied(schema: SchemaNode, value: unknown): SchemaNode {
  return retrieveSchema(CONDITION_CHECKER, schema as RJSFSchema, {}, value ?? {}) as SchemaNode;
}

/** The types that a control must offer. `null` is entered in the JSON view. */
export function typesOf({ type, properties }: SchemaNode): unknown[] {
  return [type ?? (properties ? "object" : [])].flat().filter((each) => each !== "null");
}

export interface Option {
  label: string;
  schema: SchemaNode;
}

function labelOf(branch: SchemaNode, at: number): string {
  const constant = [branch, ...Object.values(nodeOf(branch.properties)).map(nodeOf)].find((each) => "const" in each);
  const type = branch.properties ? undefined : branch.type;
  return String(branch.title ?? constant?.const ?? type ?? `Option ${at + 1}`);
}

/** The branches of a union, each merged with what they all share. Any other schema has none. */
export function branchesOf(schema: SchemaNode): Option[] {
  const keyword = "oneOf" in schema ? "oneOf" : "anyOf";
  const { [keyword]: branches, ...shared } = schema;
  return (Array.isArray(branches) ? branches.map(nodeOf) : [])
    .filter(({ type }) => type !== "null")
    .map((branch, at) => ({ label: labelOf(branch, at), schema: mergeSchemas(shared, branch) }));
}
