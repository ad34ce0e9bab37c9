import { Cancellation } from "../contract/cancellation.js";
import { SkillcellError } from "../contract/errors.js";
import { setOwn } from "../contract/json.js";
import {
  type CallStep,
  callSteps,
  NEVER_REACHED,
  type ParallelStep,
  type SkillCall,
  type Step,
  type StepState,
  type Template,
  type Workflow,
} from "../contract/workflow.js";
import { ExpressionError, type ExpressionScope, SKIPPED } from "../template/evaluate.js";
import type { Conclusion, WorkflowEngine } from "./engine.js";
import { fill, labelOf, StepFailure, templateFailure } from "./failure.js";
import { type UndoReport, withUndoReport } from "./undo-report.js";
import { type StepProgress, throwIfCancelled, Unit } from "./unit.js";

/*
 * The interpreter walks a workflow's steps, and asks a `WorkflowEngine` to make each call. A `Unit` handles the
 * retries, fallbacks and undo of one step or item. The engines are in `durable/` and `transports/temporal/`. `check/`
 * finds errors in a workflow before it runs, and `graph.ts` and `stages.ts` describe one for diagrams.
 */

function wrongType(step: string, { line, source }: Template, value: unknown, wanted: string): StepFailure {
  const message = `\`${source ?? "it"}\` gave ${JSON.stringify(value).slice(0, 80)}, and must give ${wanted}`;
  return templateFailure({ step }, line, new ExpressionError(message));
}

/** Runs tasks at once. The first to fail cancels the rest, and its error is thrown when all have ended. */
async function together(
  tasks: ((cancellation: Cancellation) => Promise<unknown>)[],
  outer: Cancellation,
): Promise<void> {
  const inner = new Cancellation();
  const unwatch = outer.watch((reason) => inner.cancel(reason));
  const errors: unknown[] = [];
  const fail = (error: unknown) => {
    errors.push(error);
    inner.cancel(new SkillcellError("cancelled", "A step beside it failed."));
  };
  await Promise.all(tasks.map((task) => task(inner).catch(fail)));
  unwatch();
  // An engine's error takes precedence over a step's failure, because nothing may be undone after a halt.
  if (errors.length > 0) throw errors.find((error) => !(error instanceof StepFailure)) ?? errors[0];
}

class Interpreter {
  readonly #workflow: Workflow;
  readonly #engine: WorkflowEngine;
  readonly #scope: ExpressionScope;
  readonly #steps: Record<string, { skipped: boolean; output: unknown }> = {};
  readonly #states: StepState[] = [];
  readonly #progress = new Map<CallStep, StepProgress>();
  /** In the order that they finished. */
  readonly #undoable: [Unit, SkillCall][] = [];
  readonly #unfinished = new Set<string>();

  constructor(workflow: Workflow, input: unknown, engine: WorkflowEngine) {
    this.#workflow = workflow;
    this.#engine = engine;
    this.#scope = { names: { input, steps: this.#steps, os: engine.os }, now: engine.startedAt };
    for (const step of callSteps(workflow.steps)) {
      const state: StepState = { name: step.name, skill: step.call.skill, status: "pending", attempts: 0 };
      this.#states.push(state);
      const update = (change: Partial<StepState>) => engine.report(this.#states, Object.assign(state, change));
      this.#progress.set(step, { engine, state, update });
    }
  }

  async run(): Promise<Conclusion> {
    const { steps, result } = this.#workflow;
    const { ending } = this.#engine;
    this.#engine.report(this.#states);
    let output: unknown = null;
    let hasFinishedSteps = false;
    try {
      for (const step of steps) output = await this.#step(step, ending);
      await this.#engine.caughtUp?.();
      throwIfCancelled(ending);
      hasFinishedSteps = true;
      return { output: result ? (fill(result, this.#scope) ?? null) : output };
    } catch (error) {
      if (!(error instanceof StepFailure)) throw error;
      for (const { state, update } of this.#progress.values()) if (state.status === "pending") update(NEVER_REACHED);
      const report = hasFinishedSteps ? { undone: [], undoFailed: [] } : await this.#undo();
      return { error: withUndoReport(error.failure, report), unfinished: [...this.#unfinished] };
    }
  }

  async #step(step: Step, cancellation: Cancellation): Promise<unknown> {
    throwIfCancelled(cancellation);
    const progress = "parallel" in step ? undefined : this.#progress.get(step);
    const began = this.#engine.now();
    try {
      const output = await this.#unlessSkipped(step, cancellation);
      if (output === SKIPPED) return null;
      if (step.name !== undefined) setOwn(this.#steps, step.name, { skipped: false, output });
      progress?.update({ status: "done", durationMs: this.#engine.now() - began });
      return output;
    } catch (error) {
      const durationMs = this.#engine.now() - began;
      if (error instanceof StepFailure)
        progress?.update({ status: cancellation.reason ? "cancelled" : "failed", reason: error.message, durationMs });
      throw error;
    }
  }

  #unlessSkipped(step: Step, cancellation: Cancellation): Promise<unknown> | typeof SKIPPED {
    const { when, name = "parallel" } = step;
    const verdict = when ? fill(when, this.#scope, { step: name }) : true;
    if (when && verdict !== true) {
      if (verdict !== false && verdict !== undefined) throw wrongType(name, when, verdict, "`true` or `false`");
      return this.#skip(
        step,
        `\`${when.source ?? false}\` ${verdict === false ? "is false" : "reads a skipped step"}.`,
      );
    }
    if ("parallel" in step) return this.#group(step, cancellation);
    const progress = this.#progress.get(step) as StepProgress;
    progress.state.status = "running";
    if (!step.each) return this.#unit(step, new Unit(step, undefined, this.#scope, progress), cancellation);
    const items = fill(step.each, this.#scope, { step: name });
    if (Array.isArray(items)) return this.#each(step, items, progress, cancellation);
    const [root, other] = step.each.is === "path" ? step.each.keys : [];
    if (items === undefined || (root === "steps" && this.#steps[String(other)] === SKIPPED))
      return this.#skip(step, `\`${step.each.source}\` reads a skipped step.`);
    throw wrongType(name, step.each, items, "a list");
  }

  #skip(step: Step, reason: string): typeof SKIPPED {
    if (step.name !== undefined) setOwn(this.#steps, step.name, SKIPPED);
    if ("parallel" in step) for (const member of step.parallel) this.#skip(member, reason);
    else this.#progress.get(step)?.update({ status: "skipped", reason });
    return SKIPPED;
  }

  async #group({ parallel }: ParallelStep, cancellation: Cancellation): Promise<unknown> {
    await together(
      parallel.map((member) => (inner) => this.#step(member, inner)),
      cancellation,
    );
    return Object.fromEntries(callSteps(parallel).map(({ name }) => [name, this.#steps[name]?.output]));
  }

  async #each(
    step: CallStep,
    items: unknown[],
    progress: StepProgress,
    cancellation: Cancellation,
  ): Promise<unknown[]> {
    const outputs = items.map((): unknown => null);
    const count = { done: 0, total: items.length };
    const queue = items.entries();
    progress.update({ items: count });
    const work = async (inner: Cancellation) => {
      for (const [at, item] of queue) {
        throwIfCancelled(inner);
        const scope = { names: { ...this.#scope.names, item: item ?? null }, now: this.#scope.now };
        outputs[at] = await this.#unit(step, new Unit(step, at, scope, progress), inner);
        count.done++;
      }
    };
    await together(Array(Math.min(step.concurrency, items.length)).fill(work), cancellation);
    return outputs;
  }

  async #unit({ undo }: CallStep, unit: Unit, cancellation: Cancellation): Promise<unknown> {
    this.#unfinished.add(unit.key);
    const output = await unit.run(cancellation);
    this.#unfinished.delete(unit.key);
    if (undo && unit.hasActed) this.#undoable.push([unit, undo]);
    return output;
  }

  /** Undoes finished units one at a time, in reverse order. An undo that fails does not stop the others. */
  async #undo(): Promise<UndoReport> {
    const report: UndoReport = { undone: [], undoFailed: [] };
    const stuck = new Set<StepState>();
    for (const [unit, undo] of this.#undoable.toReversed()) {
      const { state, update } = unit.progress;
      const { status } = state;
      update({ status: "undoing" });
      const error = await unit.undo(undo);
      const step = labelOf(unit.place);
      if (error) {
        stuck.add(state);
        report.undoFailed.push({ step, error: { code: error.code, message: error.message } });
        update({ status: status === "undone" ? "done" : status, reason: `Could not undo: ${error.message}` });
      } else {
        report.undone.push(step);
        update({ status: status === "done" && !stuck.has(state) ? "undone" : status });
      }
    }
    return report;
  }
}

/** Runs a workflow. The interpreter does no I/O and reads no clock or random source, so it rejects only when the engine does. */
export function interpret(workflow: Workflow, input: unknown, engine: WorkflowEngine): Promise<Conclusion> {
  return new Interpreter(workflow, input, engine).run();
}
