import type { Action, JsonSchema, Skill } from "../../contract/contract.js";
import { type Field, fieldsOf, shapeOf } from "../../contract/schema-fields.js";
import { isList } from "../../contract/typed-values.js";
import { table } from "../terminal.js";
import { isAlwaysOurs } from "./flags.js";

function row(field: Field, root: JsonSchema): string[] {
  const isArray = isList(field);
  const { choices, format, types } = isArray ? shapeOf(root, field.items) : field;
  const type = choices?.map(String).join("|") ?? format ?? (types.join("|").replace("object", "json") || "value");
  const flag = `--${field.name}`;
  const notes = [
    field.required && "required",
    isArray && "repeats",
    field.default !== undefined && `default: ${JSON.stringify(field.default)}`,
    isAlwaysOurs(flag) && "write it after `--`",
  ].filter(Boolean);
  return [
    type === "boolean" ? flag : `${flag} <${type}>`,
    `${field.description ?? ""} ${notes.length > 0 ? `(${notes.join(", ")})` : ""}`,
  ];
}

export function fieldsHelp({ input }: Action): string {
  if (input === undefined) return "  It has no input schema, so each flag is a string field.";
  return (
    table(
      fieldsOf(input).map((field) => row(field, input)),
      "  ",
    ) || "  None."
  );
}

export function actionsHelp({ contract }: Skill): string {
  return table(
    contract.actions.map(({ name, description }) => [`${contract.name}:${name}`, description]),
    "  ",
  );
}

export function skillHelp(reference: string, skill: Skill, action: Action | undefined): string {
  const sections = [
    `Usage: skillcell run ${reference}${action ? "" : ":<action>"} [fields] [options]`,
    action?.description ?? skill.contract.description,
    action && `Fields:\n${fieldsHelp(action)}`,
    action?.name === undefined && skill.contract.actions.length > 0 && `Actions:\n${actionsHelp(skill)}`,
    "`skillcell run --help` shows the options.",
  ];
  return sections.filter(Boolean).join("\n\n");
}
