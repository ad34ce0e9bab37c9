import * as z from "zod";
import type { Path } from "../../contract/document.js";
import { mapping, wait } from "../../contract/document-shape.js";

const text = z.string();
const condition = z.union([text, z.boolean()], { error: "It must be an expression, such as `input.count > 0`." });

const retry = z.preprocess(
  (given) => (typeof given === "number" ? { attempts: given } : given),
  mapping({
    attempts: z.int().min(1).max(1000).describe("How many in all. Default: 3."),
    delay: wait.describe("The wait before the second attempt. Default: 1s."),
    backoff: z.number().min(1).max(100).describe("Each wait is this many times the last. Default: 2."),
  }),
);

const callKeys = {
  skill: text.describe("`name[:action][@range]`, or a path from this file."),
  input: z.unknown().describe("The skill's input. Its texts are templates."),
  timeout: wait.describe("For each attempt."),
  retry: retry.describe("Tries again after an error that is marked retryable."),
  confirm: z.boolean().describe("Ask a person before this call."),
};

const callShape = mapping(callKeys);
const fallbackShape = mapping({ ...callKeys, value: z.unknown().describe("The output to go on with.") });

const stepKeys = {
  name: text.describe("What `steps.<name>` refers to. By default, the skill's name."),
  description: text,
  ...callKeys,
  when: condition.describe("The step is skipped unless this is true."),
  each: z.union([text, z.array(z.unknown())]).describe("A list. The skill is called for each `item`."),
  concurrency: z.int().min(1).max(1000).describe("How many items run at once. Default: 1."),
  fallback: z.array(fallbackShape).describe("Tried in order when the skill fails: another skill, or a value."),
  undo: callShape.describe("Called if the step has finished and a later one fails."),
  condition: condition.describe("Another spelling of `when`."),
  output: z.record(text, text).describe("Names parts of the output: `{ html: $.body }` gives `{{ $.html }}`."),
};

export type CallKeys = z.output<typeof fallbackShape>;
export type StepKeys = Partial<z.output<z.ZodObject<typeof stepKeys>>> & { parallel?: StepKeys[] };

export const stepShape: z.ZodType<StepKeys> = mapping({
  ...stepKeys,
  parallel: z.lazy(() => z.array(stepShape).min(1)).describe("Steps that run at once."),
}).meta({ id: "step" });

const keysOf = (path: Path): string => path.filter((key) => typeof key === "string" && key !== "*").join(".");

export function isStepData(path: Path): boolean {
  return /^steps(?:\.parallel)*\.(?:each|(?:undo\.|fallback\.)?input|fallback\.value)$/.test(keysOf(path));
}

export function isStepText(path: Path): boolean {
  return path[0] === "steps" && /^steps(?:\.parallel)*\.(?:name|(?:undo\.|fallback\.)?skill)$/.test(keysOf(path));
}
