import type { Action } from "../../contract/contract.js";
import type { Path } from "../../contract/document.js";
import { SkillcellError } from "../../contract/errors.js";
import { distinctPermissions, parsePermission } from "../../contract/permission.js";
import { nameProblem, parseReference } from "../../contract/reference.js";
import {
  type CallStep,
  callSteps,
  callsOf,
  type SkillCall,
  type Step,
  type Workflow,
} from "../../contract/workflow.js";
import type { Section } from "../section.js";
import type { CallKeys, StepKeys } from "./shape.js";
import { Templates } from "./templates.js";

const GROUP_KEYS = ["parallel", "name", "description", "when", "condition"];

class StepReader {
  readonly templates: Templates;
  readonly #section: Section;
  readonly #names = new Set<string>();

  constructor(section: Section) {
    this.#section = section;
    this.templates = new Templates(section);
  }

  step(keys: StepKeys, path: Path): Step {
    if (keys.when !== undefined && keys.condition !== undefined)
      this.#section.error([...path, "condition"], "`when` and `condition` cannot both be given.", "Keep one.");
    const key = keys.when === undefined ? "condition" : "when";
    const when = keys[key] === undefined ? undefined : this.templates.expression(keys[key], [...path, key]);
    if (!keys.parallel) return { when, ...this.#callStep(keys, path) };
    for (const other of Object.keys(keys).filter((each) => !GROUP_KEYS.includes(each)))
      this.#section.error([...path, other], `A \`parallel\` group cannot have \`${other}\`.`, "Put it on its steps.");
    const name = keys.name === undefined ? undefined : this.#claim(keys.name, path);
    return { name, when, parallel: keys.parallel.map((each, at) => this.step(each, [...path, "parallel", at])) };
  }

  #callStep(keys: StepKeys, path: Path): CallStep {
    const each = keys.each === undefined ? undefined : this.templates.expression(keys.each, [...path, "each"]);
    if (keys.concurrency !== undefined && !each)
      this.#section.error([...path, "concurrency"], "`concurrency` needs `each`.", "Give the list, or take it out.");
    const call = this.#call(keys, path);
    const name = keys.name === undefined && !call.skill ? "" : this.#claim(keys.name ?? nameOf(call.skill), path);
    const fallback = (keys.fallback ?? []).map((other, at) => this.#fallback(other, [...path, "fallback", at], call));
    const named = this.templates.name(name, keys.output ?? {}, [...path, "output"]);
    const undo = keys.undo && this.#call(keys.undo, [...path, "undo"]);
    return { name, each, concurrency: keys.concurrency ?? 1, call, fallback, undo, named };
  }

  /** A fallback skill inherits the step's input, timeout and `confirm`, unless it has its own. */
  #fallback(keys: CallKeys, path: Path, { input, timeoutMs, confirm }: SkillCall): CallStep["fallback"][number] {
    const { value = null, ...others } = keys;
    if (Object.keys(others).length === 0) return { value: this.templates.value(value, [...path, "value"]) };
    if (keys.value !== undefined)
      this.#section.error(path, "A fallback is either a `value` or a `skill`.", "Make it two items of the list.");
    const own = this.#call(keys, path);
    const inherited = { timeoutMs: own.timeoutMs ?? timeoutMs, confirm: own.confirm ?? confirm };
    return { ...own, ...inherited, input: keys.input === undefined ? input : own.input };
  }

  #call({ skill, input = {}, timeout, retry, confirm }: CallKeys, path: Path): SkillCall {
    return {
      skill: this.#reference(skill, [...path, "skill"]),
      line: this.#section.lineOf([...path, "skill"]),
      input: this.templates.value(input, [...path, "input"]),
      timeoutMs: timeout,
      retry: retry && { attempts: retry.attempts ?? 3, delayMs: retry.delay ?? 1000, backoff: retry.backoff ?? 2 },
      confirm,
    };
  }

  /** Returns an empty text after reporting an error. */
  #reference(skill: string | undefined, path: Path): string {
    if (skill === undefined) this.#section.error(path, "`skill` is missing here.", "Name the skill to call.");
    else if (skill.includes("{{")) {
      const hint = "An approval has to know each skill. Write a step for each, with `when`.";
      this.#section.error(path, "A step's `skill` cannot be a template.", hint);
    } else {
      try {
        return parsePermission(`skill:${skill}`)[0]?.target ?? "";
      } catch (error) {
        if (!(error instanceof SkillcellError)) throw error;
        this.#section.error(path, error.message, error.hint);
      }
    }
    return "";
  }

  #claim(written: string, path: Path): string {
    const name = written.normalize("NFC");
    const problem = this.#names.has(name) ? "another step has that name" : nameProblem(name);
    if (problem)
      this.#section.error([...path, "name"], `\`${name}\` cannot name a step: ${problem}.`, "Give it its own `name`.");
    this.#names.add(name);
    return name;
  }
}

/** A step's default name: the skill's name, or for a path, the name of the folder or file. */
function nameOf(skill: string): string {
  const reference = parseReference(skill);
  if ("name" in reference) return reference.name;
  return reference.path.replace(/(?:[\\/]skills?\.(?:ya?ml|json)|\.ya?ml|[\\/]+)$/i, "").replace(/^.*[\\/]/, "");
}

export function readWorkflow(section: Section): Workflow {
  const { steps = [], result, output } = section.keys;
  if (
    Object.entries(Object(output)).some(
      ([key, value]) => key !== "description" && typeof value === "string" && value.includes("{{"),
    )
  )
    section.warn(
      ["output"],
      "`output` is a schema, so its `{{ }}` is never worked out.",
      "What a workflow gives is its `result`.",
    );
  const reader = new StepReader(section);
  return {
    steps: steps.map((keys, at) => reader.step(keys, ["steps", at])),
    result: result === undefined ? undefined : reader.templates.value(result, ["result"]),
  };
}

/** A step counts as a declared `skill` permission. */
export function withStepPermissions(action: Action): Action {
  if (action.body.kind !== "workflow") return action;
  const calls = callSteps(action.body.workflow.steps).flatMap(callsOf);
  const implied = calls.map(({ skill }) => ({ kind: "skill", target: skill }) as const);
  return { ...action, permissions: distinctPermissions([...action.permissions, ...implied]) };
}
