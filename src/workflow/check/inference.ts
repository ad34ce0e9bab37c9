import { formatPath } from "../../contract/json.js";
import { didYouMean, listOf } from "../../contract/nearest.js";
import type { Expression } from "../../contract/workflow.js";
import { SIZE_HINT } from "../../template/evaluate.js";
import { BOOLEAN, filterShape, TEXT } from "./filter-shapes.js";
import {
  ANY,
  fieldOf,
  type InferredShape,
  isUndeclared,
  itemOf,
  listShape,
  NEVER,
  NUMBER,
  namesOf,
  recordShape,
  typesInWords,
  typesOf,
  valueShape,
} from "./shape.js";

export type ReportProblem = (level: "errors" | "warnings", line: number, message: string, hint?: string) => void;

/** What an expression can read at one place in a workflow. */
export interface CheckScope {
  names: Map<string, InferredShape>;
  /** The steps that have ended by then. */
  steps: Map<string, InferredShape>;
  allSteps: string[];
  report: ReportProblem;
}

const ELSEWHERE: Record<string, string> = {
  item: "`item` is known in the `input`, `fallback` and `undo` of a step with `each`. To leave items out, filter the list.",
  error: "`error` is known in a `fallback`.",
};

export function fieldHint(name: string, shape: InferredShape): string | undefined {
  const names = namesOf(shape);
  return didYouMean(name, names) ?? (names.length > 0 ? `Its fields are ${listOf(names.slice(0, 20))}.` : undefined);
}

function stepHint(name: string, steps: string[]): string {
  const dotted = steps.find((each) => each.startsWith(`${name}.`));
  if (dotted) return `A name with a dot goes in brackets: \`steps["${dotted}"]\`.`;
  return didYouMean(name, steps) ?? `The steps are ${listOf(steps)}.`;
}

function memberOf(shape: InferredShape, key: string | number): InferredShape {
  const types = typesOf(shape);
  const hasSize = key === "size" && (types.includes("array") || types.includes("string"));
  const isItem = /^(?:-?\d+|first|last)$/.test(String(key));
  return { any: [fieldOf(shape, String(key)), hasSize ? NUMBER : NEVER, isItem ? itemOf(shape) : NEVER] };
}

function pathShape(
  { from, keys }: Expression & { is: "path" },
  scope: CheckScope,
  line: number,
  isLenient: boolean,
): InferredShape {
  const reportProblem = (message: string, hint?: string, isSure = !isLenient) => {
    scope.report(isSure ? "errors" : "warnings", line, message, hint);
    return ANY;
  };
  const [root, step] = keys;
  const names = new Map([...scope.names, ["steps", recordShape(scope.steps)]]);
  if (!from && typeof root === "string" && !names.has(root)) {
    const guess = scope.allSteps.includes(root) ? `Did you mean \`steps.${root}\`?` : didYouMean(root, names.keys());
    const hint = Object.hasOwn(ELSEWHERE, root) ? ELSEWHERE[root] : guess;
    return reportProblem(
      `\`${root}\` names nothing here.`,
      hint ?? `The names are ${listOf(names.keys())}. Put text in quotes.`,
    );
  }
  if (!from && root === "steps" && typeof step === "string" && !scope.steps.has(step)) {
    return scope.allSteps.includes(step)
      ? reportProblem(
          `The step \`${step}\` has not ended by then.`,
          "Read only steps that come earlier, outside this group.",
          true,
        )
      : reportProblem(`There is no step \`${step}\`.`, stepHint(step, scope.allSteps));
  }
  let shape = from ? shapeOf(from, scope, line, isLenient) : recordShape(names);
  for (const [at, key] of keys.entries()) {
    if (typeof key === "object") {
      shapeOf(key, scope, line, isLenient);
      shape = ANY;
      continue;
    }
    const holder = `\`${formatPath(keys.slice(0, at).map((each) => (typeof each === "object" ? "…" : each))) || "It"}\``;
    const member = memberOf(shape, key);
    const types = typesOf(shape);
    if (typesOf(member).length === 0) {
      const what = types.includes("object") ? "" : ` is ${typesInWords(shape)}, and`;
      const listHint = types.includes("array") ? `Pick an item with \`[0]\`, or use \`| map: "${key}"\`.` : undefined;
      const sizeHint = key === "length" && !types.includes("object") ? SIZE_HINT : undefined;
      return reportProblem(
        `${holder}${what} has no field \`${key}\`.`,
        sizeHint ?? fieldHint(String(key), shape) ?? listHint,
      );
    }
    if (!types.includes("array") && isUndeclared(shape, String(key)))
      reportProblem(`The schema of ${holder} names no field \`${key}\`.`, fieldHint(String(key), shape), false);
    shape = member;
  }
  return shape;
}

/** Infers an expression's shape, and reports each name in it that cannot exist. */
export function shapeOf(node: Expression, scope: CheckScope, line: number, isLenient = false): InferredShape {
  const of = (inner: Expression & { line?: number }) => shapeOf(inner, scope, inner.line ?? line, isLenient);
  switch (node.is) {
    case "value":
      return valueShape(node.value);
    case "word":
      return TEXT;
    case "path":
      return pathShape(node, scope, line, isLenient);
    case "range":
      [node.low, node.high].forEach(of);
      return listShape({ types: ["integer"] });
    case "operator":
      node.operands.forEach(of);
      return BOOLEAN;
    case "text":
      node.parts.forEach(of);
      return TEXT;
    case "list":
      return listShape(node.items.length > 0 ? { any: node.items.map(of) } : ANY);
    case "record":
      return recordShape(new Map(node.fields.map(([name, field]) => [name, of(field)])));
    case "filter": {
      const input = shapeOf(node.input, scope, line, isLenient || node.name === "default");
      const args = node.args.map(({ value }) => of(value));
      return filterShape(node.name, input, args, typesOf(input).join() === "array");
    }
  }
}
