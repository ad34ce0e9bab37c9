import { FlaskConical, Play, Square } from "lucide-react";
import { type ReactNode, useMemo, useRef, useState } from "react";
import type { JsonSchema } from "../../src/contract/contract.js";
import { isRecord } from "../../src/contract/json.js";
import { fieldsOf } from "../../src/contract/schema-fields.js";
import type { ValueProblem } from "../../src/contract/schema-validator.js";
import { Boundary } from "../parts/boundary.js";
import { Check } from "../parts/controls.js";
import { Card } from "../parts/page.js";
import { Words } from "../parts/states.js";
import { useRawView } from "../parts/views.js";
import { formSchemaOf } from "./form-schema.js";
import { JsonBox } from "./json-box.js";
import { SchemaForm } from "./schema-form.js";
import { useRemembered, useTrials } from "./trial.js";

export function InputCard({ reference, schema }: { reference: string; schema: JsonSchema }): ReactNode {
  const { trial, isRunning, start, cancel } = useTrials(reference);
  const [remembered, remember] = useRemembered<unknown>(`input of ${reference}`);
  const [input, setInput] = useState(remembered);
  const [isRaw, views] = useRawView("Input", "Form", "JSON");
  const [record, setRecord] = useState(true);
  const form = useRef<HTMLFormElement>(null);
  const formSchema = useMemo(() => formSchemaOf(schema), [schema]);
  const names = fieldsOf(schema).map(({ name }) => name);
  const fitsForm = names.length > 0 && (input === undefined || isRecord(input));
  const failure = trial?.result?.ok === false ? trial.result.error : undefined;
  const isOwnFailure = failure?.code === "invalid_input" && failure.details.skill === undefined;
  const problems = (isOwnFailure && (failure.details.faults as ValueProblem[])) || [];
  const unshown = isRecord(input)
    ? Object.keys(input).filter((name) => input[name] !== undefined && !names.includes(name))
    : [];
  const change = (value: unknown) => {
    setInput(value);
    remember(value);
  };
  const run = (dryRun: boolean) => {
    if (!isRunning && form.current?.reportValidity()) start(input === undefined ? {} : input, { dryRun, record });
  };
  return (
    <Card title="Input" aside={fitsForm && views}>
      <form
        ref={form}
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          run(false);
        }}
        onKeyDown={({ key, ctrlKey, metaKey }) => key === "Enter" && (ctrlKey || metaKey) && run(false)}
      >
        {fitsForm && !isRaw ? (
          <Boundary key={JSON.stringify(schema)} advice="Use the JSON view for this skill.">
            <SchemaForm schema={formSchema} value={input} problems={problems} onChange={change} />
            {unshown.length > 0 && <p className="muted">Also sent, as the JSON view shows: {unshown.join(", ")}.</p>}
          </Boundary>
        ) : (
          <div className="field">
            <JsonBox
              id="whole-input"
              label="Input as JSON"
              value={input}
              rows={names.length > 0 ? 14 : 5}
              onChange={change}
            />
            {problems.map(({ message }) => (
              <p key={message} className="field-error">
                <Words text={message} />
              </p>
            ))}
            {names.length === 0 && (
              <p className="muted">This skill names no fields. Left empty, the input is {"{}"}.</p>
            )}
          </div>
        )}
        <div className="row run-bar">
          <button type="submit" className="button primary" aria-disabled={isRunning} title="Ctrl+Enter">
            <Play />
            Run
          </button>
          <button type="button" className="button" aria-disabled={isRunning} onClick={() => run(true)}>
            <FlaskConical />
            Dry run
          </button>
          {isRunning && trial?.usage && (
            <button type="button" className="button danger" onClick={cancel}>
              <Square />
              Cancel
            </button>
          )}
          {!isRunning && <Check label="Keep input and output" isOn={record} onChange={setRecord} />}
        </div>
      </form>
    </Card>
  );
}
