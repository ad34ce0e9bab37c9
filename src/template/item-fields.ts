import { distance } from "fastest-levenshtein";
import { SkillcellError } from "../contract/errors.js";
import { isRecord } from "../contract/json.js";
import { didYouMean } from "../contract/nearest.js";
import type { Expression } from "../contract/workflow.js";
import { parseExpression } from "./parse.js";

/*
 * Filters such as `where` and `where_exp` name the fields of items in quotes, and Liquid takes an unknown one for `nil`. A field
 * such as `error` may rightly be absent from every item. So that is an error only where the items have a field that is spelled
 * almost the same, or where the expression needs a value.
 */

const TAKES_FIELD = new Set([
  "map",
  "where",
  "reject",
  "find",
  "find_index",
  "has",
  "group_by",
  "sort",
  "sort_natural",
  "sum",
]);
const NEEDS_VALUE = new Set(["<", "<=", ">", ">="]);
/** Liquid works these out for a list or a text, and `size` for an object too. */
const COMPUTED = new Set<unknown>(["size", "first", "last"]);

type Path = Expression & { is: "path" };

export interface Problem {
  message: string;
  hint: string;
}

interface Scope {
  names: Record<string, unknown>;
  /** Evaluates with more names. An unknown one is `undefined`. */
  evaluate(node: Expression, names: Record<string, unknown>): unknown;
}

const sorted = (word: string): string => [...word].sort().join("");

/** One slip: another case or separator, two letters swapped, or in a longer word one letter wrong. */
function isSlip(written: string, known: string): boolean {
  const [a = "", b = ""] = [written, known].map((word) => word.toLowerCase().replace(/[-_]/g, ""));
  if (a.replace(/\d/g, "") === b.replace(/\d/g, "")) return a === b;
  const gap = distance(a, b);
  return (gap === 1 && Math.max(a.length, b.length) > 4) || (gap === 2 && sorted(a) === sorted(b));
}

/** The first of the keys that none of the values has, with the keys that they do have there. */
function missingKey(values: unknown[], keys: unknown[]): { key: string; known: string[] } | undefined {
  const [key, ...rest] = keys;
  const holders = values.filter(isRecord);
  if (typeof key !== "string" || holders.length === 0) return undefined;
  const inner = holders.filter((each) => Object.hasOwn(each, key)).map((each) => each[key]);
  if (inner.length > 0) return missingKey(inner, rest);
  return COMPUTED.has(key) ? undefined : { key, known: [...new Set(holders.flatMap(Object.keys))] };
}

function problemOf(values: unknown[], keys: unknown[], subject: string, isNeeded: () => boolean): Problem | undefined {
  const missing = missingKey(values, keys);
  const slip = missing?.known.find((each) => isSlip(missing.key, each));
  if (!missing || (slip === undefined && !isNeeded())) return undefined;
  const guess = didYouMean(missing.key, slip === undefined ? missing.known : [slip]);
  const hint = guess ?? "Where it may be absent, test it first: `r.field and r.field > 0`.";
  return { message: `${subject} a field \`${missing.key}\``, hint };
}

/** Each path in an expression. `guards` must all hold for it to be reached, and are absent if it may be `nil` there. */
function pathsIn(node: Expression, before: Expression[], isNeeded = false): { path: Path; guards?: Expression[] }[] {
  if (node.is === "path") return node.from ? [] : [{ path: node, guards: isNeeded ? before : undefined }];
  if (node.is === "filter") return node.name === "default" ? [] : pathsIn(node.input, before);
  if (node.is !== "operator") return [];
  const [left] = node.operands as [Expression];
  const guard: Expression[] =
    node.name === "and" ? [left] : node.name === "or" ? [{ is: "operator", name: "not", operands: [left] }] : [];
  return node.operands.flatMap((each, at) =>
    pathsIn(each, at > 0 ? [...before, ...guard] : before, NEEDS_VALUE.has(node.name)),
  );
}

function expressionProblem(
  filter: string,
  items: unknown[],
  item: string,
  source: string,
  scope: Scope,
): Problem | undefined {
  let expression: Expression;
  try {
    expression = parseExpression(source);
  } catch (error) {
    if (!(error instanceof SkillcellError)) throw error;
    // Liquid has its own order for a mix of `and` and `or`.
    const isMixed = /\sand\s/.test(source) && /\sor\s/.test(source);
    return isMixed
      ? undefined
      : { message: error.message.replace(/^C/, "c").replace(/\.$/, ""), hint: error.hint ?? "" };
  }
  for (const { path, guards } of pathsIn(expression, [])) {
    const [root, ...keys] = path.keys;
    if (typeof root !== "string") continue;
    if (root !== item && !Object.hasOwn(scope.names, root))
      return { message: `\`${root}\` is not defined in \`${filter}\``, hint: `The item is named \`${item}\` there.` };
    const holds = (guard: Expression, value: unknown) => (scope.evaluate(guard, { [item]: value }) ?? false) !== false;
    const isNeeded = () => guards !== undefined && items.some((value) => guards.every((guard) => holds(guard, value)));
    const problem =
      root === item
        ? problemOf(items, keys, `no item of \`${filter}\` has`, isNeeded)
        : problemOf([scope.names[root]], keys, `nothing in \`${root}\` has`, isNeeded);
    if (problem) return problem;
  }
  return undefined;
}

/** What is wrong with the fields that a filter's quoted arguments name, if anything. */
export function fieldProblem(
  filter: string,
  list: unknown,
  [first, second]: unknown[],
  scope: Scope,
): Problem | undefined {
  if (!Array.isArray(list) || typeof first !== "string") return undefined;
  if (filter.endsWith("_exp")) return expressionProblem(filter, list, first, String(second), scope);
  return TAKES_FIELD.has(filter)
    ? problemOf(list, first.split("."), `no item of \`${filter}\` has`, () => false)
    : undefined;
}
