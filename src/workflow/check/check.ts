import type { Action } from "../../contract/contract.js";
import type { Findings } from "../../contract/problem.js";
import { type CallStep, callSteps, type SkillCall, type Step, type Workflow } from "../../contract/workflow.js";
import { BOOLEAN, TEXT } from "./filter-shapes.js";
import { checkFit } from "./fitting.js";
import { type CheckScope, type ReportProblem, shapeOf } from "./inference.js";
import { ANY, type InferredShape, itemOf, listShape, recordShape, schemaShape, typesOf, valueShape } from "./shape.js";

/*
 * The static check of a workflow. `inference.ts` infers what each expression may be, as a shape from `shape.ts`, and
 * `fitting.ts` compares that with the schema of the skill that receives it.
 */

export type Schemas = Pick<Action, "input" | "output">;
/** Returns `undefined` for a skill whose contract is not known. */
type SchemasOf = (reference: string) => Schemas | undefined;

const ERROR = recordShape(new Map(Object.entries({ code: TEXT, message: TEXT, details: ANY })));

const ended = (output: InferredShape): InferredShape =>
  recordShape(new Map(Object.entries({ skipped: BOOLEAN, output })));
const knowing = (scope: CheckScope, name: string, shape: InferredShape): CheckScope => ({
  ...scope,
  names: new Map([...scope.names, [name, shape]]),
});
const after = (scope: CheckScope, steps: [string, InferredShape][]): CheckScope => ({
  ...scope,
  steps: new Map([...scope.steps, ...steps]),
});

function allNames(steps: Step[]): string[] {
  return steps.flatMap((step) => [step.name ?? [], "parallel" in step ? allNames(step.parallel) : []].flat());
}

function checkCall({ skill, input }: SkillCall, scope: CheckScope, schemasOf: SchemasOf): InferredShape {
  const schemas = schemasOf(skill);
  checkFit(input, schemaShape(schemas?.input), scope, `the input of \`${skill}\``);
  return schemaShape(schemas?.output);
}

function checkCallStep(step: CallStep, outer: CheckScope, schemasOf: SchemasOf): InferredShape {
  let scope = outer;
  if (step.each) {
    checkFit(step.each, listShape(ANY), outer, "`each`");
    const item = itemOf(shapeOf(step.each, outer, step.each.line));
    scope = knowing(outer, "item", typesOf(item).length > 0 ? item : ANY);
  }
  const failing = knowing(scope, "error", ERROR);
  const others = step.fallback.map((other) =>
    "value" in other ? shapeOf(other.value, failing, other.value.line) : checkCall(other, failing, schemasOf),
  );
  const output = { any: [checkCall(step.call, scope, schemasOf), ...others] };
  if (step.undo) checkCall(step.undo, after(scope, [[step.name, ended(output)]]), schemasOf);
  const whole = step.each ? listShape(output) : output;
  for (const part of step.named) shapeOf(part, after(outer, [[step.name, ended(whole)]]), part.line);
  return whole;
}

/** Checks one step. Returns the names and shapes that it adds to `steps` for later steps. */
function checkStep(
  step: Step,
  scope: CheckScope,
  schemasOf: SchemasOf,
  isInConditional = false,
): [string, InferredShape][] {
  if (step.when) checkFit(step.when, BOOLEAN, scope, "a condition");
  const maySkip = isInConditional || step.when !== undefined || ("each" in step && step.each !== undefined);
  const members = "parallel" in step ? step.parallel.flatMap((each) => checkStep(each, scope, schemasOf, maySkip)) : [];
  const output =
    "parallel" in step
      ? recordShape(new Map(callSteps(step.parallel).map(({ name }) => [name, ANY])))
      : checkCallStep(step, scope, schemasOf);
  if (step.name === undefined) return members;
  return [...members, [step.name, ended(maySkip ? { any: [output, valueShape(null)] } : output)]];
}

/** Finds the names and types in one workflow that cannot be right. What is merely unlikely is a warning. */
export function checkSteps(workflow: Workflow, own: Schemas, file: string, schemasOf: SchemasOf): Findings {
  const findings: Findings = { errors: [], warnings: [] };
  const said = new Set<string>();
  const report: ReportProblem = (level, line, message, hint) => {
    if (!said.has(`${line} ${message}`)) findings[level].push({ path: file, line, message, ...(hint && { hint }) });
    said.add(`${line} ${message}`);
  };
  const names = new Map(Object.entries({ input: schemaShape(own.input), os: TEXT }));
  const scope: CheckScope = { names, steps: new Map(), allSteps: allNames(workflow.steps), report };
  for (const step of workflow.steps)
    for (const [name, shape] of checkStep(step, scope, schemasOf)) scope.steps.set(name, shape);
  if (workflow.result) checkFit(workflow.result, schemaShape(own.output), scope, "the `result`");
  return findings;
}
