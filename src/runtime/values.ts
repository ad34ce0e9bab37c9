import { SkillcellError } from "../contract/errors.js";
import { NotJson, toJson } from "../contract/json.js";
import { type Limits, limitExceeded, MAX_INPUT_BYTES, MAX_VALUE_DEPTH } from "../contract/limits.js";
import type { ValueProblem } from "../contract/schema-validator.js";
import { formatSize } from "../contract/units.js";
import type { ContentCache } from "../disk/content-cache.js";
import { validatorFor } from "../disk/validators.js";
import type { Target } from "../resolution/resolver.js";

/** Plain JSON data of our own, and its rough size. */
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

function mismatch(side: "input" | "output", faults: ValueProblem[], hint: string): SkillcellError {
  const subject =
    side === "input" ? "The input does not fit the skill's schema" : "The skill's output does not fit its schema";
  const message = `${subject}: ${faults.map((fault) => fault.message).join("; ")}.`;
  return new SkillcellError(`invalid_${side}`, message, { hint, details: { field: faults[0]?.field, faults } });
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

/** Fills in the schema's defaults. */
export async function checkInput(target: Target, copy: Copy, cache: ContentCache): Promise<unknown> {
  if (target.action.input === undefined) return copy.value;
  target.checkInput ??= await validatorFor(target.action.input, true, cache);
  const checking = target.checkInput(copy.value, copy.size);
  const faults = Array.isArray(checking) ? checking : await checking;
  if (faults.length > 0) throw mismatch("input", faults, `\`skillcell run ${target.name} --help\` shows its fields.`);
  return copy.value;
}

export async function checkOutput(target: Target, output: unknown, limits: Limits, cache: ContentCache): Promise<Copy> {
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
  target.checkOutput ??= await validatorFor(target.action.output, false, cache);
  const checking = target.checkOutput(copy.value, copy.size);
  const faults = Array.isArray(checking) ? checking : await checking;
  if (faults.length > 0) throw mismatch("output", faults, "This is a fault in the skill, or in its `output` schema.");
  return copy;
}
