import * as z from "zod";
import type { CommandItem, CommandTool, JsonSchema, SkillTool } from "../../contract/contract.js";
import { mapping, reading, refuse, wait } from "../../contract/document-shape.js";
import { isRecord } from "../../contract/json.js";
import { POST_PROCESS } from "../../contract/prompt.js";
import { parseReference } from "../../contract/reference.js";
import { findSchemaProblem } from "../../contract/schema-compiler.js";
import { fieldsOf } from "../../contract/schema-fields.js";
import { checkStage, splitPipeline } from "./command-line.js";

const text = z.string();
const object = z.record(text, z.unknown());
const BOUNDS: Record<string, [string, string]> = {
  string: ["minLength", "maxLength"],
  array: ["minItems", "maxItems"],
};
const RESERVED = [POST_PROCESS, "read_more"];

function checked(schema: JsonSchema): JsonSchema {
  const problem = findSchemaProblem(schema);
  return problem ? refuse(`It is not a valid JSON Schema: ${problem.message}.`, "Give each field a `type`.") : schema;
}

/** A JSON Schema, or just its fields, each of which may have `required: true`, `min` and `max`. */
function schemaOf(parameters: Record<string, unknown>): JsonSchema {
  if (parameters.type === "object") return checked(parameters);
  const required: string[] = [];
  const properties = Object.entries(parameters).map(([name, written]) => {
    const { min, max, ...field } = isRecord(written) ? written : ({ type: written } as Record<string, unknown>);
    const [low, high] = BOUNDS[String(field.type)] ?? ["minimum", "maximum"];
    if (field.required === true) required.push(name);
    if (typeof field.required === "boolean") delete field.required;
    return [name, { ...field, ...(min !== undefined && { [low]: min }), ...(max !== undefined && { [high]: max }) }];
  });
  return checked({ type: "object", properties: Object.fromEntries(properties), required, additionalProperties: false });
}

const toolKeys = mapping({
  name: text.regex(/^[A-Za-z_][\w-]{0,47}$/, "It must be up to 48 letters, digits, `_` and `-`."),
  description: text,
  skill: text.describe("A skill to call."),
  command: z.union([text, z.array(z.union([text, z.array(text)]))]).describe("A command, which may be a pipeline."),
  parameters: object.transform(reading(schemaOf)).describe("A command's fields."),
  timeout: wait,
});

function toolOf({ timeout: timeoutMs, ...keys }: z.output<typeof toolKeys>): SkillTool | CommandTool {
  const { name, description, skill, command, parameters: input = schemaOf({}) } = keys;
  if (name !== undefined && RESERVED.includes(name)) refuse(`The name \`${name}\` is taken.`, "Choose another.");
  if (skill !== undefined && command === undefined) {
    if (keys.parameters) refuse("A skill brings its own schema.", "Leave `parameters` out.");
    parseReference(skill);
    return { skill: skill.normalize("NFC"), name, description, timeoutMs };
  }
  if (command === undefined || skill !== undefined || name === undefined)
    refuse("A tool has either a `skill`, or a `name` and a `command`.", "See `docs/prompts.md`.");
  const pipeline: CommandItem[][] = typeof command === "string" ? splitPipeline(command) : [command];
  const parameters = fieldsOf(input).map((field) => field.name);
  for (const stage of pipeline) checkStage(stage, parameters);
  return { name, description: description ?? "", pipeline, input, timeoutMs };
}

const tool = z.preprocess(
  (given) => (typeof given === "string" ? { skill: given } : given),
  toolKeys.transform(reading(toolOf)),
);

function distinct(tools: (SkillTool | CommandTool)[]): typeof tools {
  const names = tools.flatMap(({ name }) => name ?? []);
  const twice = names.find((name, at) => names.indexOf(name) < at);
  return twice === undefined ? tools : refuse(`Two tools are named \`${twice}\`.`, "Rename one.");
}

export const toolsShape = z.preprocess(
  (given) => (given === "tools.json" ? undefined : Array.isArray(given) ? given : [given]),
  z.array(tool).max(128).transform(reading(distinct)).optional(),
);

export const postProcessShape = z.preprocess(
  (given) => (typeof given === "string" ? { file: given } : given),
  mapping({
    file: text,
    answer: object.transform(reading(checked)).describe("The schema of the model's answer. Default: `output`."),
    withInput: z.boolean().describe("Give the handler `{ input, answer }`, and not the answer alone."),
  }).required({ file: true }),
);
