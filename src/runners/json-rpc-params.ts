import { SkillcellError } from "../contract/errors.js";

/** JSON-RPC 2.0 takes only a structured value as `params`. */
export function checkParams(input: unknown): void {
  if (typeof input !== "object" || input === null)
    throw new SkillcellError("invalid_input", "The input of a JSON-RPC skill is an object or an array.");
}
