import { SkillcellError } from "../contract/errors.js";
import { ExpressionError, evaluate } from "./evaluate.js";
import { parseExpression } from "./parse.js";

/** The value of one expression, with its type kept. An undefined name gives `undefined`. */
export function evaluateText(expression: string, names: object): unknown {
  try {
    return evaluate(parseExpression(expression), { names: { ...names }, now: Date.now(), isLenient: true });
  } catch (error) {
    if (!(error instanceof ExpressionError)) throw error;
    throw new SkillcellError("invalid_manifest", `Cannot work out \`{{ ${expression} }}\`: ${error.message}.`);
  }
}
