import { lstatSync } from "node:fs";
import { resolve } from "node:path";
import type { Action, JsonSchema } from "../contract/contract.js";
import { SkillcellError } from "../contract/errors.js";
import { aliasesOf, withOwnNames } from "../contract/field-names.js";
import { isRecord, setOwn } from "../contract/json.js";
import { listOf } from "../contract/nearest.js";
import { advertiseInput, inputAsObject } from "../contract/object-schema.js";
import { type Field, fieldsOf, takesPath } from "../contract/schema-fields.js";
import { shellWord } from "../contract/shell-word.js";
import { isList, typedArray, typedValue } from "../contract/typed-values.js";
import { statOf } from "../disk/paths.js";
import type { UserRequest } from "./request.js";

const SYSTEM =
  "Fill in a skill's input from the user's request. Copy paths, addresses and quoted text exactly. Leave out each field that the request does not give, and invent nothing.";

type Values = Record<string, unknown>;

/**
 * The quoted passages and words of a request, without punctuation. Chinese has no spaces, so ASCII runs count as words
 * too.
 */
function wordsIn(request: string): string[] {
  const quoted = Array.from(request.matchAll(/"([^"]+)"|'([^']+)'|`([^`]+)`|“([^”]+)”/g), (found) =>
    found.slice(1).join(""),
  );
  const words = [...request.split(/[\s，。；：？！、]+/), ...request.split(/[^\x21-\x7e]+/)];
  return [
    ...new Set([...quoted, ...words.map((word) => word.replace(/^["'`(<]+|(?<=[^./])[.,;:!?"'`)>]+$/g, ""))]),
  ].filter(Boolean);
}

const isPathField = (schema: JsonSchema, field: Field): boolean =>
  takesPath(schema, field) || /^(?:file_?)?path$|^file$/i.test(field.name);
const isUrlField = ({ name, format }: Field): boolean => format === "uri" || name === "url";

/** Without a model, fills a skill's only path field or only URL field, if the request has exactly one such value. */
function withoutModel({ request, host }: UserRequest, schema: JsonSchema, open: Field[]): Values {
  const words = wordsIn(request);
  const kinds: [Field[], string[]][] = [
    [open.filter((field) => isPathField(schema, field)), words.filter((word) => statOf(resolve(host.cwd, word)))],
    [open.filter(isUrlField), words.filter((word) => /^https?:\/\/./.test(word))],
  ];
  const sure = kinds.filter(([fields, found]) => fields.length === 1 && found.length === 1);
  // Defaults are filled in explicitly, so the user sees when a default is used in place of a mistyped path.
  const assumed = kinds.flatMap(([fields]) => fields).filter((field) => field.default !== undefined);
  return Object.fromEntries([
    ...assumed.map((field) => [field.name, field.default]),
    ...sure.map(([[field], [word]]) => [field?.name, field && isList(field) ? [word] : word]),
  ]);
}

/**
 * In "summarize notes.md", the input is that file's text. A file is read implicitly only for a skill with no permission
 * other than `llm`.
 */
async function fromFile(
  { request, host, readText }: UserRequest,
  { permissions }: Action,
  schema: JsonSchema,
  open: Field[],
  read: Values,
): Promise<Values> {
  const [field, other] = open.filter(({ required }) => required);
  if (!field || other || permissions.some(({ kind }) => kind !== "llm")) return {};
  const isText = field.types.join() === "string" && !field.format && !field.choices;
  if (!isText || isPathField(schema, field) || isUrlField(field)) return {};
  const [file, second] = wordsIn(request).filter((word) => statOf(resolve(host.cwd, word), lstatSync)?.isFile());
  if (file === undefined || second !== undefined || (read[field.name] || file) !== file) return {};
  return { [field.name]: await readText(resolve(host.cwd, file), field.format) };
}

async function fromModel(
  user: UserRequest,
  name: string,
  { description, input }: Action,
  given: Values,
): Promise<Values> {
  const { schema } = advertiseInput(input);
  const known = Object.keys(given).map((field) => aliasesOf(input).get(field) ?? field);
  const open = Object.entries(schema.properties as Values).filter(([field]) => !known.includes(field));
  const optional = { ...schema, properties: Object.fromEntries(open), required: [], additionalProperties: false };
  const values = await user.askModel<Values>(
    SYSTEM,
    `Skill:\n${JSON.stringify({ name, description })}\n\nRequest:\n${user.request}`,
    optional,
  );
  return withOwnNames(input, values);
}

async function fromPerson(user: UserRequest, name: string, schema: JsonSchema, missing: Field[]): Promise<Values> {
  const values = {};
  for (const field of missing) {
    const text = await user.askForField(field.name);
    if (text === undefined) {
      const flags = missing.map((each) => `--${each.name} …`).join(" ");
      throw new SkillcellError(
        "invalid_input",
        `\`${name}\` was chosen, and needs ${listOf(missing.map((each) => each.name))}.`,
        {
          hint: `Add \`--input\`, or run \`skillcell run ${shellWord(name)} ${flags}\`.`,
          details: { skill: name, field: field.name },
        },
      );
    }
    setOwn(
      values,
      field.name,
      isList(field) ? typedArray(field.name, [text], field, schema) : typedValue(field.name, text, field),
    );
  }
  return values;
}

/**
 * The input's paths that appear in the request. Only these may open a file outside the workspace, never one the model
 * made up.
 */
export function pathsTyped(request: string, schema: JsonSchema | undefined, input: unknown): string[] {
  const words = wordsIn(request);
  const fields = fieldsOf(schema ?? true).filter((field) => takesPath(schema ?? true, field));
  const values = isRecord(input) ? fields.flatMap(({ name }) => input[name]) : [];
  return values.filter((value) => typeof value === "string").filter((value) => words.includes(value));
}

/** Fills an action's input from `--input`, then from the request, and then by asking the user. */
export async function fillInput(user: UserRequest, name: string, action: Action, given: unknown): Promise<unknown> {
  if (given !== undefined && !isRecord(given)) return given;
  const { schema, wrapper } = inputAsObject(action.input);
  const openIn = (values: Values) => fieldsOf(schema).filter((field) => !Object.hasOwn(values, field.name));
  const open = openIn(given ?? {});
  const read =
    user.hasModel && open.length > 0
      ? await fromModel(user, name, action, given ?? {})
      : withoutModel(user, schema, open);
  const known = { ...read, ...(await fromFile(user, action, schema, open, read)), ...given };
  const all = {
    ...known,
    ...(await fromPerson(
      user,
      name,
      schema,
      openIn(known).filter(({ required }) => required),
    )),
  };
  return wrapper ? all[wrapper] : all;
}
