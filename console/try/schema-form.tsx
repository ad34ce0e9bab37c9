// The package's index also imports Ajv, which compiles with `eval`.
import Form, { type FormProps } from "@rjsf/core/lib/components/Form.js";
import type {
  ArrayFieldItemTemplateProps,
  ArrayFieldTemplateProps,
  FieldTemplateProps,
  ObjectFieldTemplateProps,
  RJSFSchema,
} from "@rjsf/utils";
import { Plus, X } from "lucide-react";
import { createContext, type ReactNode, use } from "react";
import { formatPath } from "../../src/contract/json.js";
import type { ValueProblem } from "../../src/contract/schema-validator.js";
import { Words } from "../parts/states.js";
import { AnyValue, Choice, EnclosingField, Input } from "./controls.js";
import { BRANCH_PICKER, withoutEmptyGroups } from "./form-schema.js";

const Problems = createContext<ValueProblem[]>([]);

function FieldFrame({ id, fieldPathId: { path }, schema, required, children }: FieldTemplateProps): ReactNode {
  const field = formatPath(path);
  const problems = use(Problems).filter((problem) => problem.field === field);
  // The chosen branch of a union comes here again, within its field.
  if (path.length === 0 || use(EnclosingField)?.name === field) return children;
  return (
    <div className={problems.length > 0 ? "field invalid" : "field"}>
      <div className="row field-name">
        <label id={`${id}-name`} htmlFor={id} className="mono">
          {typeof path.at(-1) === "number" ? field : path.at(-1)}
        </label>
        {required && typeof path.at(-1) !== "number" && <span className="required">required</span>}
      </div>
      <EnclosingField value={{ name: field, isInvalid: problems.length > 0 }}>{children}</EnclosingField>
      <div id={`${id}-notes`} className="field-notes">
        {problems.map(({ message }) => (
          <p key={message} className="field-error">
            <Words text={message} />
          </p>
        ))}
        {(schema.description ?? schema.title) && (
          <p className="muted">
            <Words text={String(schema.description ?? schema.title)} />
          </p>
        )}
      </div>
    </div>
  );
}

function Fields({ properties }: ObjectFieldTemplateProps): ReactNode {
  return <div className="fields">{properties.map(({ content }) => content)}</div>;
}

function Items({ items, canAdd, onAddClick, fieldPathId }: ArrayFieldTemplateProps): ReactNode {
  return (
    <div className="items">
      {items}
      {canAdd && (
        <button
          type="button"
          className="button"
          aria-label={`Add to ${formatPath(fieldPathId.path)}`}
          onClick={onAddClick}
        >
          <Plus />
          Add
        </button>
      )}
    </div>
  );
}

function Item({ children, buttonsProps: { onRemoveItem, fieldPathId } }: ArrayFieldItemTemplateProps): ReactNode {
  return (
    <div className="item">
      {children}
      <button
        type="button"
        className="button icon"
        aria-label={`Remove ${formatPath(fieldPathId.path)}`}
        onClick={onRemoveItem}
      >
        <X />
      </button>
    </div>
  );
}

/* Defaults are only shown as placeholders. The server fills them in, as it does for every transport. */
const FORM_OPTIONS: Partial<FormProps> = {
  templates: {
    FieldTemplate: FieldFrame,
    ObjectFieldTemplate: Fields,
    ArrayFieldTemplate: Items,
    ArrayFieldItemTemplate: Item,
    BaseInputTemplate: Input,
  },
  widgets: { CheckboxWidget: Choice, SelectWidget: Choice },
  fields: { FallbackField: AnyValue },
  experimental_defaultFormStateBehavior: { emptyObjectFields: "skipDefaults", arrayMinItems: { populate: "never" } },
};

interface SchemaFormProps {
  schema: RJSFSchema;
  value: unknown;
  problems: ValueProblem[];
  onChange: (value: unknown) => void;
}

export function SchemaForm({ schema, value, problems, onChange }: SchemaFormProps): ReactNode {
  return (
    <Problems value={problems}>
      <Form
        {...FORM_OPTIONS}
        tagName="div"
        idSeparator="/"
        schema={schema}
        validator={BRANCH_PICKER}
        formData={value}
        onChange={({ formData }) => onChange(withoutEmptyGroups(formData, schema))}
      >
        <span hidden />
      </Form>
    </Problems>
  );
}
