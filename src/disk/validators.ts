import type { JsonSchema } from "../contract/contract.js";
import { fieldsOf } from "../contract/schema-fields.js";
import { loadValidator, type Validator } from "../contract/schema-validator.js";
import type { ContentCache } from "./content-cache.js";

/** A schema is compiled once, so that later commands check values without loading the compiler. */
export async function validatorFor(schema: JsonSchema, useDefaults: boolean, cache: ContentCache): Promise<Validator> {
  const compile = async () => (await import("../contract/schema-compiler.js")).compileSchema(schema, useDefaults);
  const names = fieldsOf(schema).map(({ name }) => name);
  return loadValidator(await cache.remember(["validator", schema, useDefaults], compile), names);
}
