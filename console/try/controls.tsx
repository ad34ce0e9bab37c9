import type { BaseInputTemplateProps, FieldProps, RJSFSchema, WidgetProps } from "@rjsf/utils";
import { createContext, type ReactNode, use } from "react";
import { JsonBox } from "./json-box.js";
import { TextBox } from "./text-box.js";

/** Names of fields that tend to hold a whole document. */
const ROOMY = /diff|patch|text|markdown|html|json|content|body|source|code|prompt|logs?$|stdin/i;

/** The field that contains a control. */
export const EnclosingField = createContext<{ name: string; isInvalid: boolean } | undefined>(undefined);

function placeholderOf(schema: RJSFSchema): string | undefined {
  const given = schema.default ?? schema["x-format"];
  return given === undefined ? undefined : String(given);
}

/** Every string has a text area, since a one-line field would drop the line ends of what is pasted. */
export function Input({ id, name, schema, value, onChange }: BaseInputTemplateProps): ReactNode {
  const shared = {
    id,
    value: String(value ?? ""),
    placeholder: placeholderOf(schema),
    "aria-describedby": `${id}-notes`,
    "aria-invalid": use(EnclosingField)?.isInvalid,
  };
  const change = (text: string) => onChange(text === "" ? undefined : text);
  if ([schema.type].flat().some((type) => type === "number" || type === "integer"))
    return (
      <input
        {...shared}
        inputMode="decimal"
        autoComplete="off"
        onChange={({ target }) => change(target.value.trim())}
      />
    );
  return <TextBox {...shared} rows={ROOMY.test(name) && !schema["x-format"] ? 11 : 1} onChange={change} />;
}

/** Serves booleans too, since a box that is not ticked could not tell `false` from a field that is left out. */
export function Choice({ id, schema, value, options: { enumOptions = [] }, onChange }: WidgetProps): ReactNode {
  const { name, isInvalid } = use(EnclosingField) ?? {};
  const picksBranch = /__(?:one|any)of_select$/.test(id);
  const at = enumOptions.findIndex((option) => JSON.stringify(option.value) === JSON.stringify(value));
  return (
    <select
      id={id}
      {...(picksBranch
        ? { "aria-label": `Form of ${name ?? "the input"}` }
        : { "aria-describedby": `${id}-notes`, "aria-invalid": isInvalid })}
      value={at}
      onChange={({ target }) => onChange(enumOptions[Number(target.value)]?.value)}
    >
      {!picksBranch && <option value={-1}>{schema.default === undefined ? "" : `default (${schema.default})`}</option>}
      {enumOptions.map((option, index) => (
        <option key={index} value={index}>
          {typeof option.value === "boolean" ? String(option.value) : option.label}
        </option>
      ))}
    </select>
  );
}

export function AnyValue({ fieldPathId, schema, formData, onChange }: FieldProps): ReactNode {
  if (schema.anyOf || schema.oneOf) return null;
  const takesText = schema["x-types"]?.includes("string") ?? true;
  return (
    <JsonBox
      id={fieldPathId.$id}
      value={formData}
      rows={1}
      takesText={takesText}
      onChange={(value) => onChange(value, fieldPathId.path)}
    />
  );
}
