import { type Token, Tokenizer, TypeGuards } from "liquidjs";
import { messageOf, SkillcellError } from "../contract/errors.js";
import { didYouMean } from "../contract/nearest.js";
import type { Expression } from "../contract/workflow.js";
import { FILTER_NAMES } from "./filters.js";
import { EMPTY_LIST, EMPTY_RECORD, FILLER, foreignHint, hasOpenQuote, NAMED, respell } from "./respell.js";

type Filtered = ReturnType<Tokenizer["readFilteredValue"]>;
type Keys = (Expression & { is: "path" })["keys"];

/** Returns the full path that `$`, followed by these keys, refers to. */
export type Named = (keys: Keys) => Keys;

const MAX_LENGTH = 4000;
const GRAMMAR = "An expression is Liquid, such as `input.count > 0 and not input.quiet`, or `input.name | upcase`.";

function refuse(message: string, hint = ""): never {
  throw new SkillcellError("usage", message, { hint });
}

function keyOf(token: Token, named: Named): Keys[number] {
  const { content } = token as { content?: unknown };
  return typeof content === "string" || typeof content === "number" ? content : operand(token, named);
}

function operand(token: Token | undefined, named: Named): Expression {
  if (!token) return refuse("a value is missing");
  if (token.getText() === EMPTY_LIST) return { is: "list", items: [] };
  if (token.getText() === EMPTY_RECORD) return { is: "record", fields: [] };
  if (TypeGuards.isFilteredValueToken(token)) return filtered(token, named);
  if (TypeGuards.isRangeToken(token))
    return { is: "range", low: operand(token.lhs, named), high: operand(token.rhs, named) };
  if (TypeGuards.isPropertyAccessToken(token)) {
    const keys = token.props.map((each) => keyOf(each, named));
    if (token.variable) return { is: "path", from: operand(token.variable, named), keys };
    return { is: "path", keys: keys[0] === NAMED ? named(keys.slice(1)) : keys };
  }
  const word = token.getText();
  if (word === "empty" || word === "blank") return { is: "word", word };
  return { is: "value", value: word === "nil" || word === "null" ? null : (token as { content?: unknown }).content };
}

function operation(postfix: Token[], named: Named): Expression {
  const stack: Expression[] = [];
  const used = new Set<string>();
  const comparisons = new Set<Expression>();
  for (const token of postfix.filter((each) => each.getText() !== FILLER)) {
    if (!TypeGuards.isOperatorToken(token)) {
      stack.push(operand(token, named));
      continue;
    }
    const count = token.operator === "not" ? 1 : 2;
    if (stack.length < count) refuse(`\`${token.operator}\` lacks a value`);
    used.add(token.operator);
    const made: Expression = { is: "operator", name: token.operator, operands: stack.splice(-count) };
    if (!["and", "or", "not"].includes(made.name)) {
      if (made.operands.some((each) => comparisons.has(each)))
        refuse("it chains two comparisons", "Write each in full: `1 < input.n and input.n < 5`.");
      comparisons.add(made);
    }
    stack.push(made);
  }
  if (used.has("and") && used.has("or"))
    refuse("it mixes `and` with `or`", "Say which comes first with parentheses: `(a and b) or c`.");
  return stack.length === 1 ? (stack[0] as Expression) : refuse("two values have no operator between them");
}

function filtered({ initial, filters }: Filtered, named: Named): Expression {
  return filters.reduce<Expression>(
    (input, { name, args }) => {
      if (!FILTER_NAMES.includes(name))
        refuse(`there is no filter \`${name}\``, didYouMean(name, FILTER_NAMES) ?? "The filters are Liquid's.");
      const given = args.map((each) =>
        Array.isArray(each) ? { name: each[0], value: operand(each[1], named) } : { value: operand(each, named) },
      );
      return { is: "filter", name, input, args: given };
    },
    operation(initial.postfix, named),
  );
}

/**
 * Parses the text between `{{` and `}}`, in any supported spelling. Unlike Liquid itself, this rejects text that it
 * cannot read.
 */
export function parseExpression(source: string, named: Named = () => refuse("`$` names nothing here")): Expression {
  try {
    if (source.length > MAX_LENGTH) refuse(`it is longer than ${MAX_LENGTH} characters`, "Move the work into a skill.");
    if (source.trim() === "") refuse("it is empty");
    if (hasOpenQuote(source)) refuse("a quote is not closed");
    const tokenizer = new Tokenizer(respell(source), undefined, undefined, undefined, true);
    const token = tokenizer.readFilteredValue();
    if (tokenizer.remaining().trim() !== "") refuse(`\`${tokenizer.remaining().trim()}\` is left over`);
    return filtered(token, named);
  } catch (error) {
    const reason = messageOf(error).replace(/, line:\d+, col:\d+$/, "");
    throw new SkillcellError("invalid_manifest", `Cannot read \`${source.slice(0, 200)}\`: ${reason}.`, {
      hint: (error instanceof SkillcellError && error.hint) || (foreignHint(source) ?? GRAMMAR),
    });
  }
}
