import { FlaskConical, Play, Square } from "lucide-react";
import { type KeyboardEvent, type MouseEvent, type ReactNode, useMemo, useState } from "react";
import type { JsonSchema } from "../../src/contract/contract.js";
import { formatPath } from "../../src/contract/json.js";
import type { SchemaNode } from "../../src/contract/schema-dialect.js";
import { fieldsOf } from "../../src/contract/schema-fields.js";
import type { ValueProblem } from "../../src/contract/schema-validator.js";
import { Check, Segments } from "../parts/controls.js";
import { Card } from "../parts/page.js";
import { type Draft, draftOf, readJson, written } from "./draft.js";
import { type Control, controlsIn, formOf } from "./form-model.js";
import { formSchemaOf } from "./form-schema.js";
import { hidePasswords, type Passwords, restorePasswords } from "./passwords.js";
import { FieldErrors, SchemaForm } from "./schema-form.js";
import { TextBox } from "./text-box.js";
import { type Trial, useRemembered, useTrials } from "./trial.js";
import { bodyOf } from "./upload.js";

/** All that a person has entered on the card. */
interface Entered {
  view: "Form" | "JSON";
  draft: Draft;
  /** The text of the JSON view, if it was edited more recently than the form. */
  json?: string;
  /** The passwords that `json` has placeholders for. */
  passwords?: Passwords;
  record: boolean;
  /** The id of each control at the last run, by its field. */
  sentIds?: Map<string, string>;
}

const VIEWS = (["Form", "JSON"] as const).map((each) => [each, each] as const);

/** A text box needs its new value at once, or its caret jumps, so the remembered copy only serves the next visit. */
function useEntered(reference: string): [Entered, (change: Partial<Entered>) => void] {
  const [remembered, remember] = useRemembered<Entered>(`input of ${reference}`);
  const [entered, setEntered] = useState<Entered>(remembered ?? { view: "Form", draft: {}, record: true });
  function update(change: Partial<Entered>): void {
    setEntered({ ...entered, ...change });
    remember({ ...entered, ...change });
  }
  return [entered, update];
}

/** A schema whose parts contradict each other gives no form, and the JSON view takes its place. */
function tryForm(schema: SchemaNode, draft: Draft): Control | undefined {
  try {
    return formOf(schema, draft);
  } catch {
    return undefined;
  }
}

function refusalsOf(trial: Trial | undefined): ValueProblem[] {
  const failure = trial?.result?.ok === false ? trial.result.error : undefined;
  const isOwnFailure = failure?.code === "invalid_input" && failure.details.skill === undefined;
  return (isOwnFailure && (failure.details.faults as ValueProblem[])) || [];
}

/** A quick run has already ended by the second click of a double click, so `isRunning` would not stop that click. */
function ignoreSecondClick(event: MouseEvent): void {
  if (event.detail < 2 || !(event.target as Element).closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}

export function InputCard({ reference, schema }: { reference: string; schema: JsonSchema }): ReactNode {
  const { trial, isRunning, start, cancel } = useTrials(reference);
  const [{ view, draft, json, passwords: held, record, sentIds }, update] = useEntered(reference);
  const formSchema = useMemo(() => formSchemaOf(schema), [schema]);
  const hasFields = fieldsOf(schema).length > 0;
  const form = useMemo(() => tryForm(formSchema, draft), [formSchema, draft]);
  const hasForm = hasFields && form !== undefined;
  const shownForm = hasForm && view === "Form" ? form : undefined;
  const hidden = useMemo(() => hidePasswords(form), [form]);
  const passwords = (json !== undefined && held) || hidden.passwords;
  const text = shownForm ? "" : (json ?? written(hidden.value));
  const reading = useMemo(() => readJson(json ?? text), [json, text]);
  const refusals = refusalsOf(trial);

  function run(dryRun: boolean): void {
    const controls = shownForm ? controlsIn(shownForm) : [];
    const unreadable = shownForm ? controls.find(({ problem }) => problem)?.id : reading.problem && "whole-input";
    if (unreadable) document.getElementById(unreadable)?.focus();
    if (unreadable || isRunning) return;
    const { value = {} } = shownForm ?? { value: restorePasswords(reading.value, passwords) };
    update({ sentIds: shownForm && new Map(controls.map(({ path, id }) => [formatPath(path), id])) });
    start(bodyOf(value, shownForm), { dryRun, record });
  }
  function onKeyDown(event: KeyboardEvent): void {
    const isShortcut = event.ctrlKey || event.metaKey;
    const isNewLine = !isShortcut && event.target instanceof HTMLTextAreaElement;
    if (event.key !== "Enter" || isNewLine) return;
    // A held key repeats, and Enter in a one-line field also submits the form. Either would start a second run.
    if (isShortcut || event.repeat) event.preventDefault();
    if (isShortcut && !event.repeat) run(false);
  }
  function changeJson(typed: string): void {
    const { value, problem } = readJson(typed);
    update({ json: typed, passwords, ...(!problem && { draft: draftOf(restorePasswords(value, passwords)) }) });
  }
  /** Valid JSON is also in the draft. Its text is dropped if it may show a password that was typed there. */
  function changeView(next: Entered["view"]): void {
    const dropsText = next === "Form" && !reading.problem && hidden.passwords.size > 0;
    update({ view: next, ...(dropsText && { json: undefined }) });
  }
  /** The server names a list's row by its position, so its message holds only while the same row is there. */
  function refusalsOfControl({ path, id }: Control): string[] {
    const field = formatPath(path);
    const isSameControl = !sentIds || sentIds.get(field) === id;
    return refusals.flatMap((each) => (isSameControl && each.field === field ? [each.message] : []));
  }

  const views = <Segments label="Input view" value={view} choices={VIEWS} onChange={changeView} />;
  return (
    <Card title="Input" aside={hasForm && views}>
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          run(false);
        }}
        onKeyDown={onKeyDown}
      >
        {shownForm ? (
          <>
            {reading.problem && (
              <p className="muted">
                The text in the JSON view is not valid, and is not sent. It stays there until you change a field.
              </p>
            )}
            <SchemaForm
              form={shownForm}
              refusalsOf={refusalsOfControl}
              onChange={(changed) => update({ draft: changed, json: undefined })}
            />
          </>
        ) : (
          <div className="field">
            <TextBox
              id="whole-input"
              aria-label="Input as JSON"
              aria-invalid={reading.problem !== undefined}
              placeholder="JSON"
              value={text}
              rows={hasFields ? 14 : 5}
              onChange={changeJson}
            />
            <FieldErrors messages={reading.problem ? [reading.problem] : refusals.map(({ message }) => message)} />
            {!hasFields && <p className="muted">This skill names no fields. Left empty, the input is {"{}"}.</p>}
          </div>
        )}
        <div className="row run-bar" onClickCapture={ignoreSecondClick}>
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
          {!isRunning && (
            <Check label="Keep input and output" isOn={record} onChange={(isOn) => update({ record: isOn })} />
          )}
        </div>
      </form>
    </Card>
  );
}
