import { formatPath } from "../../contract/json.js";
import { listOf } from "../../contract/nearest.js";
import type { Template } from "../../contract/workflow.js";
import { type CheckScope, fieldHint, shapeOf } from "./inference.js";
import { allows, fieldOf, type InferredShape, isUndeclared, itemOf, leavesOf, typesInWords, typesOf } from "./shape.js";

function requiredOf(shape: InferredShape): string[] {
  const names = new Set(leavesOf(shape).flatMap(({ required = [] }) => required));
  const mayLack = (name: string) =>
    allows(shape, ({ types, required }) => types.includes("object") && !required?.includes(name)) ||
    leavesOf(fieldOf(shape, name)).some(({ hasDefault }) => hasDefault);
  return [...names].filter((name) => !mayLack(name));
}

/** Reports each part of a value that cannot fit. `whole` names the value, as in "the input of `x`". */
export function checkFit(
  value: Template,
  wanted: InferredShape,
  scope: CheckScope,
  whole: string,
  path: PropertyKey[] = [],
): void {
  const { report } = scope;
  const { line } = value;
  const subject = path.length > 0 ? `\`${formatPath(path)}\` in ${whole}` : whole.replace(/^./, (c) => c.toUpperCase());
  const types = typesOf(wanted);
  if (value.is === "record" && types.includes("object")) {
    for (const [name, field] of value.fields) {
      const inner = fieldOf(wanted, name);
      if (typesOf(inner).length === 0) {
        report("errors", field.line, `${subject} has no field \`${name}\`.`, fieldHint(name, wanted));
        shapeOf(field, scope, field.line);
        continue;
      }
      if (isUndeclared(wanted, name))
        report("warnings", field.line, `The schema of ${whole} names no field \`${name}\`.`, fieldHint(name, wanted));
      checkFit(field, inner, scope, whole, [...path, name]);
    }
    const missing = requiredOf(wanted).filter((name) => !value.fields.some(([given]) => given === name));
    if (missing.length > 0) report("errors", line, `${subject} needs ${listOf(missing)}.`, "Add what is missing.");
    return;
  }
  if (value.is === "list" && types.includes("array")) {
    for (const [at, item] of value.items.entries()) checkFit(item, itemOf(wanted), scope, whole, [...path, at]);
    return;
  }
  const given = shapeOf(value, scope, line);
  if (!typesOf(given).some((type) => types.includes(type))) {
    const hint = value.is === "text" ? "A value keeps its type only when it is one whole `{{ … }}`." : undefined;
    const what = value.source ? `\`${value.source}\` gives` : "this is";
    report(
      "errors",
      line,
      `${subject} must be ${typesInWords(wanted) || "absent"}, and ${what} ${typesInWords(given)}.`,
      hint,
    );
  } else if (value.is === "value" && !allows(wanted, ({ values }) => values?.includes(value.value) ?? true)) {
    const choices = leavesOf(wanted).flatMap(({ values = [] }) => values.map(String));
    report("errors", line, `${subject} cannot be \`${value.value}\`.`, `It is one of ${listOf(choices)}.`);
  }
}
