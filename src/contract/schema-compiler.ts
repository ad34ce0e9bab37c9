import { Ajv, type AnySchema, MissingRefError, type Options } from "ajv";
import { Ajv2019 } from "ajv/dist/2019.js";
import { Ajv2020 } from "ajv/dist/2020.js";
import { _ } from "ajv/dist/compile/codegen/index.js";
import standalone from "ajv/dist/standalone/index.js";
import { fullFormats } from "ajv-formats/dist/formats.js";
import type { JsonSchema } from "./contract.js";
import { messageOf } from "./errors.js";
import { pointerToPath } from "./json.js";
import { type CompiledSchema, describeSchemaError, makePattern } from "./schema-validator.js";
import { withinTime } from "./time-bound.js";

const COMPILE_MS = 5000;
const DIALECTS = [
  { marker: /\/draft-0[67]\//, Compiler: Ajv },
  { marker: /\/2019-09\//, Compiler: Ajv2019 },
  { marker: /\/2020-12\/|^$|json-schema\.org\/schema#?$/, Compiler: Ajv2020 },
];

/** Keywords whose cost can grow faster than the value that they check. */
const COSTLY =
  /"(?:\$ref|\$dynamicRef|\$recursiveRef|pattern|patternProperties|uniqueItems)":|"format":"(?!(?:path|password|lossy-text)")/;
/** A schema this large can take long on a large value, whatever its keywords. */
const LARGE_SCHEMA = 8192;
const REFERENCES = /"(?:\$ref|\$dynamicRef|\$recursiveRef|\$id|\$async|pattern|patternProperties|nullable|id)":/;

const checkers = new Map<unknown, Ajv>();

export interface SchemaProblem {
  path: (string | number)[];
  message: string;
}

function dialectOf(schema: JsonSchema): { Compiler: typeof Ajv; body: AnySchema } {
  if (typeof schema === "boolean") return { Compiler: Ajv2020, body: schema };
  const { $schema = "", $async: _async, ...body } = schema;
  const dialect = DIALECTS.find(({ marker }) => marker.test(String($schema)));
  if (!dialect)
    throw new Error(`\`$schema\` is \`${String($schema)}\`, but only 2020-12, 2019-09 and draft-07 are known`);
  return { Compiler: dialect.Compiler, body };
}

export function compilerFor(schema: JsonSchema, options: Options): { ajv: Ajv; body: AnySchema } {
  const { Compiler, body } = dialectOf(schema);
  const regExp = Object.assign((source: string) => makePattern(source), { code: "pattern" });
  const ajv = new Compiler({
    ...options,
    strict: false,
    logger: false,
    meta: false,
    validateSchema: false,
    ownProperties: true,
    inlineRefs: false,
    multipleOfPrecision: 9,
    formats: fullFormats,
    code: { source: true, regExp, formats: _`require("formats")` },
  });
  // OpenAPI and draft-04 schemas often carry an `id`, which Ajv refuses and the standard ignores.
  ajv.removeKeyword("id");
  return { ajv, body };
}

function generate(schema: JsonSchema, options: Options): string {
  const { ajv, body } = compilerFor(schema, options);
  const code = withinTime(COMPILE_MS, () => standalone.default(ajv, ajv.compile(body)));
  if (!code) throw new Error("it is too complex to compile");
  return code.value;
}

/** Generates code, so that a cached validator loads without the compiler. A remote `$ref` is never fetched. */
export function compileSchema(schema: JsonSchema, useDefaults: boolean): CompiledSchema {
  const text = JSON.stringify(schema);
  return {
    firstError: generate(schema, { useDefaults }),
    allErrors: generate(schema, { useDefaults, allErrors: true }),
    costly: COSTLY.test(text) || text.length > LARGE_SCHEMA,
  };
}

/** Why a schema could not be compiled, or `undefined` if it could. */
export function findSchemaProblem(schema: JsonSchema): SchemaProblem | undefined {
  try {
    const { Compiler, body } = dialectOf(schema);
    const checker = checkers.get(Compiler) ?? new Compiler({ strict: false, logger: false, validateFormats: false });
    checkers.set(Compiler, checker);
    const [error] = checker.validateSchema(body) ? [] : (checker.errors ?? []);
    if (error) return { path: pointerToPath(error.instancePath), message: describeSchemaError(error).message };
    if (REFERENCES.test(JSON.stringify(body))) generate(schema, {});
    return undefined;
  } catch (error) {
    if (!(error instanceof MissingRefError)) return { path: [], message: messageOf(error) };
    return { path: [], message: `\`$ref\` \`${error.missingRef}\` is not in this schema, and none is ever fetched` };
  }
}
