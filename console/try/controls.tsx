import type { ReactNode } from "react";
import type { Draft } from "./draft.js";
import type { Control, ControlOf } from "./form-model.js";
import { TextBox } from "./text-box.js";

/** Names of fields that tend to hold a whole document. */
const ROOMY = /diff|patch|text|markdown|html|json|content|body|source|code|prompt|logs?$|stdin/i;

export interface ControlProps<Shown = Control> {
  control: Shown;
  isInvalid: boolean;
  onChange: (draft: Draft) => void;
}

const labelled = ({ id, path }: Control, isInvalid: boolean) => ({
  id,
  "aria-label": path.length === 0 ? "Input as JSON" : undefined,
  "aria-describedby": `${id}-notes`,
  "aria-invalid": isInvalid,
});

/** A default is only shown. The server fills it in, as it does for every transport. */
function defaultOf({ schema }: Control): string | undefined {
  return typeof schema.default === "string" ? schema.default : JSON.stringify(schema.default);
}

/** Any string but a password has a text area, since a one-line field would drop the line ends of what is pasted. */
export function Typed({ control, isInvalid, onChange }: ControlProps<Control & { text: string }>): ReactNode {
  const { kind, text, path, schema } = control;
  const format = schema["x-format"] as string | undefined;
  const shared = { ...labelled(control, isInvalid), value: text };
  if (kind === "number" || kind === "password")
    return (
      <input
        {...shared}
        {...(kind === "password" ? { type: "password" } : { placeholder: defaultOf(control) })}
        autoComplete="off"
        onChange={({ target }) => onChange({ text: target.value })}
      />
    );
  const hint = kind === "text" ? format : kind === "json" ? "JSON" : "Text or JSON";
  return (
    <TextBox
      {...shared}
      placeholder={defaultOf(control) ?? hint}
      rows={kind === "text" && !format && ROOMY.test(String(path.at(-1))) ? 11 : 1}
      onChange={(typed) => onChange(kind === "json" ? { json: typed } : { text: typed })}
    />
  );
}

export function Choice({ control, isInvalid, onChange }: ControlProps<ControlOf<"choice">>): ReactNode {
  const { choices, picked, schema } = control;
  return (
    <select
      {...labelled(control, isInvalid)}
      value={picked}
      onChange={({ target }) => onChange({ value: choices[Number(target.value)]?.value })}
    >
      <option value={-1}>{"default" in schema ? `default (${defaultOf(control)})` : ""}</option>
      {choices.map(({ label }, at) => (
        <option key={at} value={at}>
          {label}
        </option>
      ))}
    </select>
  );
}

export function Constant({ control, isInvalid }: ControlProps): ReactNode {
  const { value } = control;
  return (
    <input
      {...labelled(control, isInvalid)}
      readOnly
      value={typeof value === "string" ? value : JSON.stringify(value)}
    />
  );
}
