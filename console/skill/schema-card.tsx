import type { ReactNode } from "react";
import type { JsonSchema } from "../../src/contract/contract.js";
import { type Field, fieldsOf } from "../../src/contract/schema-fields.js";
import { Json } from "../parts/code.js";
import { Card } from "../parts/page.js";
import { Words } from "../parts/states.js";
import { useRawView } from "../parts/views.js";

function FieldRow({ field }: { field: Field }): ReactNode {
  const type = field.choices?.map((each) => JSON.stringify(each)) ?? field.types;
  return (
    <li>
      <div className="row">
        <strong className="mono">{field.name}</strong>
        <span className="mono muted">{type.join(" | ") || "any"}</span>
        {field.required && <span className="required">required</span>}
        {field.default !== undefined && <span className="mono muted">= {JSON.stringify(field.default)}</span>}
      </div>
      {field.description && (
        <p className="muted">
          <Words text={field.description} />
        </p>
      )}
    </li>
  );
}

export function SchemaCard({ title, schema }: { title: string; schema: JsonSchema }): ReactNode {
  const [isRaw, views] = useRawView(title, "Fields", "Schema");
  const fields = fieldsOf(schema);
  return (
    <Card title={title} aside={fields.length > 0 && views}>
      {fields.length > 0 && !isRaw ? (
        <ul className="lines">
          {fields.map((field) => (
            <FieldRow key={field.name} field={field} />
          ))}
        </ul>
      ) : JSON.stringify(schema) === "{}" ? (
        <p className="muted">No schema is declared, so any JSON passes.</p>
      ) : (
        <Json label={`${title} schema`} value={schema} />
      )}
    </Card>
  );
}
