import type { JsonSchema } from "../../contract/contract.js";

const schema = { $ref: "#" };
const number = { type: "number" };

/** The keywords of JSON Schema that manifests mostly use. It only guides typing, and checks nothing. */
export const SCHEMA_KEYWORDS: JsonSchema = {
  properties: {
    type: { enum: ["object", "array", "string", "integer", "number", "boolean", "null"] },
    description: { type: "string" },
    properties: { type: "object", additionalProperties: schema },
    required: { type: "array" },
    additionalProperties: { anyOf: [{ type: "boolean" }, schema] },
    items: schema,
    enum: { type: "array" },
    default: {},
    format: { type: "string", examples: ["path", "uri", "email", "date", "date-time"] },
    pattern: { type: "string" },
    ...{ minimum: number, maximum: number, minLength: number, maxLength: number, minItems: number, maxItems: number },
    anyOf: { type: "array", items: schema },
    oneOf: { type: "array", items: schema },
  },
};
