import { CacheKind, type Caches } from "../contract/caches.js";
import { SkillcellError } from "../contract/errors.js";
import { NotJson, toJson } from "../contract/json.js";
import { type Limits, limitExceeded, MAX_INPUT_BYTES, MAX_VALUE_DEPTH } from "../contract/limits.js";
import type { Validator, ValueProblem } from "../contract/schema-validator.js";
import { formatSize } from "../contract/units.js";
import type { ContentCache } from "../disk/content-cache.js";
import { validatorFor } from "../disk/validators.js";
import type { Target } from "../resolution/resolver.js";

const INPUT_VALIDATORS = new CacheKind<Target, Validator>();
const OUTPUT_VALIDATORS = new CacheKind<Target, Validator>();

/** A private copy of a value as plain JSON data, and its rough size. */
export interface Copy {
  value: unknown;
  size: number;
}

/** A character takes up to three bytes for each of its units, so only a long text has to be measured. */
function copyWithin(value: unknown, size: number): Copy {
  const copy = toJson(value, { depth: MAX_VALUE_DEPTH, size });
  return copy.size * 3 <= size
    ? copy
    : toJson(copy.value, { depth: MAX_VALUE_DEPTH, size, measure: Buffer.byteLength });
}

function mismatch(side: "input" | "output", problems: ValueProblem[], hint: string): SkillcellError {
  const subject =
    side === "input" ? "The input does not fit the skill's schema" : "The skill's output does not fit its schema";
  const message = `${subject}: ${problems.map((problem) => problem.message).join("; ")}.`;
  return new SkillcellError(`invalid_${side}`, message, {
    hint,
    details: { field: problems[0]?.field, faults: problems },
  });
}

export function inputTooLarge(): SkillcellError {
  return new SkillcellError("invalid_input", `The input is larger than ${formatSize(MAX_INPUT_BYTES)}.`, {
    hint: "Pass a path, and let the skill read the file in chunks.",
  });
}

export function copyInput(input: unknown): Copy {
  try {
    return copyWithin(input === undefined ? {} : input, MAX_INPUT_BYTES);
  } catch (error) {
    if (!(error instanceof NotJson)) throw error;
    throw error.tooLarge
      ? inputTooLarge()
      : new SkillcellError("invalid_input", `The input is not JSON: ${error.message}.`);
  }
}

/** Returns the input with the schema's defaults filled in. */
export async function checkInput(caches: Caches, compiled: ContentCache, target: Target, copy: Copy): Promise<unknown> {
  if (target.action.input === undefined) return copy.value;
  const validators = caches.of(INPUT_VALIDATORS);
  const validate = validators.get(target) ?? (await validatorFor(target.action.input, true, compiled));
  validators.set(target, validate);
  const checking = validate(copy.value, copy.size);
  const problems = Array.isArray(checking) ? checking : await checking;
  if (problems.length > 0)
    throw mismatch("input", problems, `\`skillcell run ${target.name} --help\` shows its fields.`);
  return copy.value;
}

export async function checkOutput(
  caches: Caches,
  compiled: ContentCache,
  target: Target,
  output: unknown,
  limits: Limits,
): Promise<Copy> {
  let copy: Copy;
  try {
    copy = copyWithin(output, limits.output);
  } catch (error) {
    if (!(error instanceof NotJson)) throw error;
    throw error.tooLarge
      ? limitExceeded("output", limits)
      : new SkillcellError("invalid_output", `The skill's output is not JSON: ${error.message}.`);
  }
  if (target.action.output === undefined) return copy;
  const validators = caches.of(OUTPUT_VALIDATORS);
  const validate = validators.get(target) ?? (await validatorFor(target.action.output, false, compiled));
  validators.set(target, validate);
  const checking = validate(copy.value, copy.size);
  const problems = Array.isArray(checking) ? checking : await checking;
  if (problems.length > 0) throw mismatch("output", problems, "This is a bug in the skill, or in its `output` schema.");
  return copy;
}
