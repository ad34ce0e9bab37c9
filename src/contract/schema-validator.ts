import type { ErrorObject, ValidateFunction } from "ajv";
import { formatPath, pointerToPath } from "./json.js";
import { didYouMean } from "./nearest.js";
import { withinTime } from "./time-bound.js";
import { KB, MB } from "./units.js";

export interface CompiledSchema {
  firstError: string;
  allErrors: string;
  /** Whether checking needs a time bound. */
  costly: boolean;
}

export interface ValueProblem {
  /** Such as `files[0].path`. Empty for the value as a whole. */
  field: string;
  message: string;
}

/** Returns the problems in a value of about `size` bytes. It also fills in defaults, if it was compiled to. */
export type Validator = (value: unknown, size: number) => ValueProblem[] | Promise<ValueProblem[]>;

type Pattern = Pick<RegExp, "test">;

/** Collecting every error of a larger value could take more memory than the value. */
const ALL_ERRORS_UP_TO = 256 * KB;
const SHOWN_ERRORS = 10;

/** Many patterns, such as `[\w\-]` or `\_`, are only valid without the Unicode flag. */
export function makePattern(source: string): RegExp {
  try {
    return new RegExp(source, "u");
  } catch {
    return new RegExp(source);
  }
}

export function describeSchemaError(
  { instancePath, keyword, params, message }: ErrorObject,
  fields: string[] = [],
): ValueProblem {
  const named: unknown = params.missingProperty ?? params.additionalProperty ?? params.unevaluatedProperty;
  const field = formatPath([...pointerToPath(instancePath), ...(typeof named === "string" ? [named] : [])]);
  const subject = field === "" ? "the value" : `\`${field}\``;
  if (params.missingProperty !== undefined) return { field, message: `${subject} is required` };
  if (named !== undefined) {
    const guess = instancePath === "" ? didYouMean(String(named), fields) : undefined;
    return { field, message: `${subject} is not a known field${guess ? ` (${guess})` : ""}` };
  }
  if (keyword !== "enum") return { field, message: `${subject} ${message}` };
  const choices = (params.allowedValues as unknown[]).map((choice) => JSON.stringify(choice));
  return { field, message: `${subject} must be one of ${choices.join(", ")}` };
}

async function instantiate(code: string, pattern: (source: string) => Pattern): Promise<ValidateFunction> {
  const library = code.includes("require(") ? (await import("./schema-library.js")).SCHEMA_LIBRARY : {};
  const module = { exports: {} };
  new Function("module", "require", "pattern", code)(module, (name: string) => library[name], pattern);
  return module.exports as ValidateFunction;
}

/** A pattern that RE2 cannot express falls back to `RegExp`, and only the time limit protects against it. */
async function linearPatterns(): Promise<(source: string) => Pattern> {
  const { linearPattern } = await import("./linear-pattern.js");
  return (source) => linearPattern(source) ?? makePattern(source);
}

/**
 * Loads a compiled validator. Patterns first run as `RegExp` under a short time limit, since the standard prescribes
 * those and they need no library. Once a value exceeds the limit, that value and all later ones are checked with RE2.
 */
export async function loadValidator(schema: CompiledSchema, fields: string[]): Promise<Validator> {
  const load = async (pattern: (source: string) => Pattern) => {
    const first = await instantiate(schema.firstError, pattern);
    const all = await instantiate(schema.allErrors, pattern);
    return (value: unknown, size: number): ValueProblem[] => {
      try {
        if (first(value)) return [];
        const errors = size <= ALL_ERRORS_UP_TO && !all(value) ? all.errors : first.errors;
        return (errors ?? []).slice(0, SHOWN_ERRORS).map((error) => describeSchemaError(error, fields));
      } catch (error) {
        if (!(error instanceof RangeError)) throw error;
        return [{ field: "", message: "checking it recurses too deeply; look for a `$ref` that leads to itself" }];
      }
    };
  };
  const native = await load(makePattern);
  if (!schema.costly) return native;

  let linear: ReturnType<typeof load> | undefined;
  return async (value, size) => {
    const extraMs = (100 * size) / MB;
    const quick = linear ? undefined : withinTime(100 + extraMs, () => native(value, size));
    if (quick) return quick.value;
    linear ??= linearPatterns().then(load);
    const check = await linear;
    const slow = withinTime(500 + extraMs, () => check(value, size));
    return (
      slow?.value ?? [{ field: "", message: "the schema takes too long to check this value; simplify its patterns" }]
    );
  };
}
