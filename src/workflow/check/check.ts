import type { Action } from "../../contract/contract.js";
import type { Findings } from "../../contract/problem.js";
import { type CallStep, callSteps, type SkillCall, type Step, type Workflow } from "../../contract/workflow.js";
import { BOOLEAN, TEXT } from "./filter-shapes.js";
import { checkFit } from "./fitting.js";
import { type Say, type Sight, shapeOf } from "./inference.js";
import { ANY, type InferredShape, itemOf, listShape, recordShape, schemaShape, typesOf, valueShape } from "./shape.js";

export type Schemas = Pick<Action, "input" | "output">;
/** Gives nothing for a skill whose contract is not known. */
export type SchemasOf = (reference: string) => Schemas | undefined;

const ERROR = recordShape(new Map(Object.entries({ code: TEXT, message: TEXT, details: ANY })));

const ended = (output: InferredShape): InferredShape =>
  recordShape(new Map(Object.entries({ skipped: BOOLEAN, output })));
const knowing = (sight: Sight, name: string, shape: InferredShape): Sight => ({
  ...sight,
  names: new Map([...sight.names, [name, shape]]),
});
const after = (sight: Sight, steps: [string, InferredShape][]): Sight => ({
  ...sight,
  steps: new Map([...sight.steps, ...steps]),
});

function allNames(steps: Step[]): string[] {
  return steps.flatMap((step) => [step.name ?? [], "parallel" in step ? allNames(step.parallel) : []].flat());
}

function checkCall({ skill, input }: SkillCall, sight: Sight, schemasOf: SchemasOf): InferredShape {
  const schemas = schemasOf(skill);
  checkFit(input, schemaShape(schemas?.input), sight, `the input of \`${skill}\``);
  return schemaShape(schemas?.output);
}

function checkCallStep(step: CallStep, outer: Sight, schemasOf: SchemasOf): InferredShape {
  let sight = outer;
  if (step.each) {
    checkFit(step.each, listShape(ANY), outer, "`each`");
    const item = itemOf(shapeOf(step.each, outer, step.each.line));
    sight = knowing(outer, "item", typesOf(item).length > 0 ? item : ANY);
  }
  const failing = knowing(sight, "error", ERROR);
  const others = step.fallback.map((other) =>
    "value" in other ? shapeOf(other.value, failing, other.value.line) : checkCall(other, failing, schemasOf),
  );
  const output = { any: [checkCall(step.call, sight, schemasOf), ...others] };
  if (step.undo) checkCall(step.undo, after(sight, [[step.name, ended(output)]]), schemasOf);
  const whole = step.each ? listShape(output) : output;
  for (const part of step.named) shapeOf(part, after(outer, [[step.name, ended(whole)]]), part.line);
  return whole;
}

/** Gives the steps that have ended after this one. */
function checkStep(step: Step, sight: Sight, schemasOf: SchemasOf, isInConditional = false): [string, InferredShape][] {
  if (step.when) checkFit(step.when, BOOLEAN, sight, "a condition");
  const maySkip = isInConditional || step.when !== undefined || ("each" in step && step.each !== undefined);
  const members = "parallel" in step ? step.parallel.flatMap((each) => checkStep(each, sight, schemasOf, maySkip)) : [];
  const output =
    "parallel" in step
      ? recordShape(new Map(callSteps(step.parallel).map(({ name }) => [name, ANY])))
      : checkCallStep(step, sight, schemasOf);
  if (step.name === undefined) return members;
  return [...members, [step.name, ended(maySkip ? { any: [output, valueShape(null)] } : output)]];
}

/** Finds the names and types in one workflow that cannot be right. What is merely unlikely is a warning. */
export function checkSteps(workflow: Workflow, own: Schemas, file: string, schemasOf: SchemasOf): Findings {
  const findings: Findings = { errors: [], warnings: [] };
  const said = new Set<string>();
  const say: Say = (level, line, message, hint) => {
    if (!said.has(`${line} ${message}`)) findings[level].push({ path: file, line, message, ...(hint && { hint }) });
    said.add(`${line} ${message}`);
  };
  const names = new Map(Object.entries({ input: schemaShape(own.input), os: TEXT }));
  const sight: Sight = { names, steps: new Map(), allSteps: allNames(workflow.steps), say };
  for (const step of workflow.steps)
    for (const [name, shape] of checkStep(step, sight, schemasOf)) sight.steps.set(name, shape);
  if (workflow.result) checkFit(workflow.result, schemaShape(own.output), sight, "the `result`");
  return findings;
}
