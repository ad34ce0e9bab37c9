import type { Step, Template, Workflow } from "../contract/workflow.js";
import { bare } from "./graph.js";

/** A step as the console's diagram shows it. */
export interface StageStep {
  name: string;
  skill: string;
  /** The conditions of the enclosing groups, and then the step's own. */
  when?: string[];
  each?: string;
  fallback?: string[];
  undo?: string;
}

/** Steps that run at once. */
export type WorkflowStage = StageStep[];

function stageOf(step: Step, around: Template[]): WorkflowStage {
  const conditions = step.when ? [...around, step.when] : around;
  if ("parallel" in step) return step.parallel.flatMap((inner) => stageOf(inner, conditions));
  const { name, call, each, undo } = step;
  const when = conditions.map(({ source }) => bare(source ?? "a fixed condition"));
  const fallback = step.fallback.map((other) => ("skill" in other ? other.skill : "a value"));
  return [{ name, skill: call.skill, when, each: each && bare(each.source), fallback, undo: undo?.skill }];
}

export function stagesOf({ steps }: Workflow): WorkflowStage[] {
  return steps.map((step) => stageOf(step, []));
}
