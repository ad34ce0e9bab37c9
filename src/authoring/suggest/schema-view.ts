import type { JsonSchema } from "../../contract/contract.js";
import type { Path } from "../../contract/document.js";
import { isRecord } from "../../contract/json.js";
import { type Field, fieldsOf, flatten, shapeOf } from "../../contract/schema-fields.js";

const COMBINATORS = ["allOf", "anyOf", "oneOf"];

/** What a schema says about one path in a value, merged over all of the schema's alternatives. */
export class SchemaView {
  readonly #root: JsonSchema;
  readonly #schema: unknown;
  readonly #nodes: Record<string, unknown>[];

  constructor(root: JsonSchema = true, schema: unknown = root) {
    this.#root = root;
    this.#schema = schema;
    this.#nodes = flatten(root, schema, COMBINATORS);
  }

  at([key, ...rest]: Path): SchemaView {
    if (key === undefined) return this;
    const anyOf = this.#nodes.map(({ items, properties, additionalProperties }) => {
      if (typeof key === "number") return items;
      return isRecord(properties) && Object.hasOwn(properties, key) ? properties[String(key)] : additionalProperties;
    });
    const [only, second] = anyOf.filter(isRecord);
    // A single alternative is not wrapped in `anyOf`, so that its required fields stay required.
    return new SchemaView(this.#root, second ? { anyOf } : (only ?? true)).at(rest);
  }

  get fields(): Field[] {
    return fieldsOf(this.#root, this.#schema);
  }

  /** Values to suggest: the schema's `enum`, `const` and `examples`, and both booleans. */
  get values(): unknown[] {
    const { choices = [], types } = shapeOf(this.#root, { anyOf: this.#nodes });
    const examples = this.#nodes.flatMap(({ examples }) => (Array.isArray(examples) ? examples : []));
    return [...new Set([...choices, ...examples, ...(types.includes("boolean") ? [true, false] : [])])];
  }
}
