import { SkillcellError } from "../contract/errors.js";
import { ExpressionError, evaluate } from "./evaluate.js";
import { parseExpression } from "./parse.js";

/** Parses and evaluates one expression. This file loads on demand, so that templates with only plain paths never load Liquid. */
export function evaluateText(expression: string, names: object): unknown {
  try {
    return evaluate(parseExpression(expression), { names: { ...names }, now: Date.now(), isLenient: true });
  } catch (error) {
    if (!(error instanceof ExpressionError)) throw error;
    throw new SkillcellError("invalid_manifest", `Cannot work out \`{{ ${expression} }}\`: ${error.message}.`);
  }
}
