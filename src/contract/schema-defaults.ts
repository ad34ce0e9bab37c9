import type { JsonSchema } from "./contract.js";
import { messageOf } from "./errors.js";
import { isRecord } from "./json.js";
import { compilerFor, type SchemaProblem } from "./schema-compiler.js";
import { describeSchemaError } from "./schema-validator.js";
import { withinTime } from "./time-bound.js";

type Path = SchemaProblem["path"];

const CHECK_MS = 2000;
const ROOT = "skillcell:root";
/** Keywords that hold schemas by name, and those that hold one or a list. Under any other, `default` is data. */
const BY_NAME = /^(?:properties|patternProperties|dependentSchemas|dependencies|\$defs|definitions)$/;
const DIRECT =
  /^(?:items|prefixItems|contains|propertyNames|(?:additional|unevaluated)(?:Items|Properties)|(?:all|any|one)Of|if|then|else|not)$/;

function defaultsIn(schema: unknown, path: Path): [Path, unknown][] {
  if (Array.isArray(schema)) return schema.flatMap((each, at) => defaultsIn(each, [...path, at]));
  if (!isRecord(schema)) return [];
  return Object.entries(schema).flatMap(([keyword, value]): [Path, unknown][] => {
    if (keyword === "default") return [[path, value]];
    if (DIRECT.test(keyword)) return defaultsIn(value, [...path, keyword]);
    const named = BY_NAME.test(keyword) && isRecord(value) ? Object.entries(value) : [];
    return named.flatMap(([name, each]) => defaultsIn(each, [...path, keyword, name]));
  });
}

function pointerTo(path: Path): string {
  return path.map((key) => `/${encodeURIComponent(String(key).replaceAll("~", "~0").replaceAll("/", "~1"))}`).join("");
}

/** Finds each `default` that fails its own schema, once the defaults nested in it are filled in. */
export function findInvalidDefaults(schema: JsonSchema): SchemaProblem[] {
  const defaults = defaultsIn(schema, []);
  if (defaults.length === 0) return [];
  const { ajv, body } = compilerFor(schema, { useDefaults: true });
  ajv.addSchema(body, ROOT);
  const problems: SchemaProblem[] = [];
  let current: Path = [];
  const done = withinTime(CHECK_MS, () => {
    for (const [path, value] of defaults) {
      current = path;
      try {
        const fits = ajv.compile({ $ref: `${ROOT}#${pointerTo(path)}` });
        const [error] = fits(structuredClone(value)) ? [] : (fits.errors ?? []);
        if (error) problems.push({ path, message: describeSchemaError(error).message });
      } catch (error) {
        problems.push({ path, message: `it cannot be checked (${messageOf(error)})` });
      }
    }
  });
  return done ? problems : [...problems, { path: current, message: "it takes too long to check" }];
}
