import type { JsonSchema } from "../../contract/contract.js";
import type { Path } from "../../contract/document.js";
import { isRecord } from "../../contract/json.js";
import { type Field, fieldsOf, flatten, shapeOf } from "../../contract/schema-fields.js";

const COMBINATORS = ["allOf", "anyOf", "oneOf"];

/** What a schema says of one place in a value, over all of its alternatives. */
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
    // A choice of one is no choice, so what that one requires is required.
    return new SchemaView(this.#root, second ? { anyOf } : (only ?? true)).at(rest);
  }

  get fields(): Field[] {
    return fieldsOf(this.#root, this.#schema);
  }

  /** The values that it names, allows alone or gives as examples. */
  get values(): unknown[] {
    const { choices = [], types } = shapeOf(this.#root, { anyOf: this.#nodes });
    const examples = this.#nodes.flatMap(({ examples }) => (Array.isArray(examples) ? examples : []));
    return [...new Set([...choices, ...examples, ...(types.includes("boolean") ? [true, false] : [])])];
  }
}
