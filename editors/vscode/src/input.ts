import { window } from "vscode";
import { type Field, type Help, Refusal } from "./answers.js";
import { dismissed, plain } from "./messages.js";
import type { Subject } from "./subject.js";

/** An input as the command takes it, so that the command types each value and checks the whole. */
export interface Input {
  /** Flags of `run` itself. */
  ours: string[];
  fields: string[];
  stdin?: string;
}

const isPath = ({ format, items }: Field): boolean => (format ?? items?.format) === "path";
const takesText = ({ types, choices }: Field): boolean =>
  !choices && (types.length === 0 || types.some((type) => ["string", "object", "array"].includes(type)));

const written = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));

function itemOf(field: Field) {
  const { name, types, description = "" } = field;
  const preset = field.default === undefined ? "" : `, by default ${JSON.stringify(field.default)}`;
  return { field, label: plain(name), description: plain(types.join(" or ") + preset), detail: plain(description) };
}

async function fieldFor(subject: Subject, { name, fields }: Help): Promise<Field> {
  const fitting = fields.filter((field) => (isPath(field) ? subject.path : subject.text && takesText(field)));
  const required = fitting.filter((field) => field.required);
  const [only, second] =
    required.length === 1 && fields.filter((field) => field.required).length === 1 ? required : fitting;
  if (!only) throw new Refusal({ code: "usage", message: `\`${name}\` has no field that can take ${subject.noun}.` });
  if (!second) return only;
  const items = [...new Set([...required, ...fitting])].map(itemOf);
  return ((await window.showQuickPick(items, { placeHolder: `Which field takes ${subject.noun}?` })) ?? dismissed())
    .field;
}

async function valueFor({ name, types, choices, description = "", ...field }: Field, skill: string): Promise<string> {
  const options = { title: `${skill}: ${name}`, ignoreFocusOut: true };
  const few = choices ?? (types.join() === "boolean" ? [true, false] : undefined);
  if (few) {
    const items = few.map(written).map((value) => ({ value, label: plain(value) }));
    return ((await window.showQuickPick(items, { ...options, placeHolder: description })) ?? dismissed()).value;
  }
  const isNumber = types.length > 0 && types.every((type) => type === "number" || type === "integer");
  const answer = await window.showInputBox({
    ...options,
    prompt: plain(description),
    placeHolder: types.join(" or ").replace(/object|array/g, "$& as JSON"),
    value: written(field.default ?? ""),
    validateInput: (text) => (isNumber && !Number.isFinite(Number(text.trim() || "x")) ? "Type a number." : undefined),
  });
  return answer ?? dismissed();
}

async function pickOptional(fields: Field[], title: string): Promise<Field[]> {
  if (fields.length === 0) return [];
  const placeHolder = "Pick more fields to set, or press Enter to run";
  const picked = await window.showQuickPick(fields.map(itemOf), {
    title,
    placeHolder,
    canPickMany: true,
    ignoreFocusOut: true,
  });
  return (picked ?? dismissed()).map(({ field }) => field);
}

/** For a schema that names no field. */
async function wholeInput(help: Help, subject: Subject | undefined): Promise<Input> {
  const { name, kind, input: { type = "object", properties, additionalProperties } = {} } = help;
  const isClosed = kind === "instructions" || properties !== undefined || additionalProperties === false;
  const unnamed = { types: ["string"], required: true };
  if (subject?.text && ![type].flat().includes("object"))
    return { ours: [], fields: ["-"], stdin: await subject.text() };
  if (subject) {
    const question = { ...unnamed, name: "field", default: "text", description: `Which field takes ${subject.noun}?` };
    const fields = isClosed
      ? []
      : [{ ...unnamed, name: await valueFor(question, name), format: subject.text ? "" : "path" }];
    return namedInput({ ...help, fields }, subject);
  }
  const json = isClosed
    ? "{}"
    : await valueFor({ ...unnamed, name: "input", default: "{}", description: "The input, as JSON." }, name);
  return { ours: ["--input", "-"], fields: [], stdin: json };
}

async function namedInput(help: Help, subject: Subject | undefined): Promise<Input> {
  const input: Input = { ours: [], fields: [] };
  const unflagged = new Map<string, string>();
  // A name that contains a space or `=` cannot be a flag, so its value goes in `--input`.
  const give = ({ name, types }: Field, value: string) =>
    /^[^-\s=][^\s=]*$/.test(name)
      ? input.fields.push(`--${name}=${value}`)
      : unflagged.set(name, types.includes("string") || types.length === 0 ? JSON.stringify(value) : value);
  const taken = subject && (await fieldFor(subject, help));
  if (taken && subject.path && isPath(taken)) give(taken, await subject.path());
  else if (taken) {
    input.ours.push("--from", `${taken.name}=-`);
    input.stdin = await subject.text?.();
  }
  const others = help.fields.filter((field) => field !== taken);
  for (const field of others.filter(({ required }) => required)) give(field, await valueFor(field, help.name));
  const optional = others.filter(({ required }) => !required);
  for (const field of await pickOptional(optional, help.name)) {
    const value = await valueFor(field, help.name);
    // Typing a path grants the skill access to it. So an unchanged default, which the skill's author chose, is not
    // passed.
    if (value !== written(field.default)) give(field, value);
  }
  if (unflagged.size > 0)
    input.ours.push("--input", `{${[...unflagged].map(([name, json]) => `${JSON.stringify(name)}:${json}`).join()}}`);
  return input;
}

/** Puts the subject in the field that can take it, and asks for the others. */
export function askForInput(help: Help, subject?: Subject): Promise<Input> {
  return (help.fields.length > 0 ? namedInput : wholeInput)(help, subject);
}
