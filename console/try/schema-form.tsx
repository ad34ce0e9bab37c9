import { Plus, X } from "lucide-react";
import { createContext, type ReactNode, use } from "react";
import { formatPath } from "../../src/contract/json.js";
import { Words } from "../parts/states.js";
import { Choice, Constant, type ControlProps, Typed } from "./controls.js";
import { type Draft, newRow } from "./draft.js";
import { type Control, type ControlOf, controlsIn, takesFile } from "./form-model.js";
import { PathOrFile } from "./upload.js";

/** Gives the server's messages about a control. */
const Refusals = createContext<(control: Control) => string[]>(() => []);

export function FieldErrors({ messages }: { messages: string[] }): ReactNode {
  return messages.map((message) => (
    <p key={message} className="field-error">
      <Words text={message} />
    </p>
  ));
}

function Field({ control, onChange }: Omit<ControlProps, "isInvalid">): ReactNode {
  const { id, path, schema, required, isUnknown } = control;
  const refusals = use(Refusals)(control);
  // A union's branch has the same place as the union, and no frame of its own.
  const problem = controlsIn(control).find((each) => each.id === id && each.problem)?.problem;
  const messages = problem ? [problem] : refusals;
  const note = isUnknown
    ? "The skill does not name this field. Clear it to leave it out."
    : (schema.description ?? schema.title);
  const isRow = typeof path.at(-1) === "number";
  const widget = <Widget control={control} isInvalid={messages.length > 0} onChange={onChange} />;
  const errors = <FieldErrors messages={messages} />;
  if (path.length === 0)
    return (
      <>
        {widget}
        {errors}
      </>
    );
  return (
    <div className={messages.length > 0 ? "field invalid" : "field"}>
      <div className="row field-name">
        <label htmlFor={id} className="mono">
          {isRow ? formatPath(path) : path.at(-1)}
        </label>
        {required && !isRow && <span className="required">required</span>}
      </div>
      {widget}
      <div id={`${id}-notes`} className="field-notes">
        {errors}
        {note !== undefined && (
          <p className="muted">
            <Words text={String(note)} />
          </p>
        )}
        {"parts" in control && "default" in schema && (
          <p className="muted">
            Left empty, it is <code>{JSON.stringify(schema.default)}</code>.
          </p>
        )}
      </div>
    </div>
  );
}

function Group({ control: { parts, draft }, onChange }: ControlProps<ControlOf<"group" | "list">>): ReactNode {
  const { fields, written } = draft;
  return (
    <div className="fields">
      {parts.map((part) => (
        <Field
          key={part.id}
          control={part}
          onChange={(changed) => onChange({ written, fields: { ...fields, [String(part.path.at(-1))]: changed } })}
        />
      ))}
    </div>
  );
}

function List({ control: { parts, path, draft }, onChange }: ControlProps<ControlOf<"group" | "list">>): ReactNode {
  const { rows = [] } = draft;
  return (
    <div className="items">
      {parts.map((part, at) => (
        <div key={part.id} className="item">
          <Field
            control={part}
            onChange={(changed) =>
              onChange({ rows: rows.map((row, each) => (each === at ? { ...row, draft: changed } : row)) })
            }
          />
          <button
            type="button"
            className="button icon"
            aria-label={`Remove ${formatPath(part.path)}`}
            // By the second click of a double click, the next row has moved under the pointer.
            onClick={({ detail: clicks }) => clicks > 1 || onChange({ rows: rows.toSpliced(at, 1) })}
          >
            <X />
          </button>
        </div>
      ))}
      <button
        type="button"
        className="button"
        aria-label={`Add to ${formatPath(path)}`}
        onClick={() => onChange({ rows: [...rows, newRow()] })}
      >
        <Plus />
        Add
      </button>
    </div>
  );
}

/** What carries over to another branch of a union: the typed text, and the fields other than constants. */
function carriedOver(branch: Control | undefined): Draft {
  if (branch?.kind !== "group") return { text: branch?.draft.text };
  const kept = branch.parts.filter(({ kind }) => kind !== "constant");
  return { fields: Object.fromEntries(kept.map(({ path, draft }) => [path.at(-1), draft])) };
}

function Union({ control, isInvalid, onChange }: ControlProps<ControlOf<"union">>): ReactNode {
  const { labels, picked, mayBeBlank, parts, path } = control;
  const [branch] = parts;
  return (
    <div className="union">
      <select
        aria-label={`Form of ${formatPath(path) || "the input"}`}
        value={picked}
        onChange={({ target }) => onChange({ union: { branch: Number(target.value), draft: carriedOver(branch) } })}
      >
        {mayBeBlank && <option value={-1} />}
        {labels.map((label, at) => (
          <option key={at} value={at}>
            {label}
          </option>
        ))}
      </select>
      {branch && (
        <Widget
          control={branch}
          isInvalid={isInvalid}
          onChange={(draft) => onChange({ union: { branch: picked, draft } })}
        />
      )}
    </div>
  );
}

function Widget({ control, ...rest }: ControlProps): ReactNode {
  switch (control.kind) {
    case "group":
      return <Group control={control} {...rest} />;
    case "list":
      return <List control={control} {...rest} />;
    case "union":
      return <Union control={control} {...rest} />;
    case "choice":
      return <Choice control={control} {...rest} />;
    case "constant":
      return <Constant control={control} {...rest} />;
    default:
      return control.kind === "text" && takesFile(control) ? (
        <PathOrFile control={control} {...rest} />
      ) : (
        <Typed control={control} {...rest} />
      );
  }
}

interface SchemaFormProps {
  form: Control;
  refusalsOf: (control: Control) => string[];
  onChange: (draft: Draft) => void;
}

export function SchemaForm({ form, refusalsOf, onChange }: SchemaFormProps): ReactNode {
  return (
    <Refusals value={refusalsOf}>
      <Field control={form} onChange={onChange} />
    </Refusals>
  );
}
