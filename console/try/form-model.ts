import { formatPath, isRecord } from "../../src/contract/json.js";
import type { SchemaNode } from "../../src/contract/schema-dialect.js";
import { type Draft, type Reading, readJson, readNumber, readTextOrJson, written } from "./draft.js";
import { applied, branchesOf, fits, isConditional, nodeOf, type Option, typesOf } from "./form-schema.js";

/** A field that a condition adds can satisfy the next condition. This bounds the length of such a chain. */
const MOST_CONDITIONS = 4;

/** A place in the input. */
interface Slot {
  path: (string | number)[];
  /** Like `path`, but with each row's key, so it stays the same when another row is removed. */
  id: string;
  schema: SchemaNode;
  draft: Draft;
  required: boolean;
  /** The server fills in no default inside a union, so the form does. */
  isInUnion?: boolean;
  /** Set for a field from the JSON view that the schema does not name. */
  isUnknown?: boolean;
}

type Widget =
  | { kind: "text" | "password" | "number" | "json" | "text or json"; text: string }
  | { kind: "constant" }
  | { kind: "choice"; choices: { label: string; value: unknown }[]; picked: number }
  | { kind: "group" | "list"; parts: Control[] }
  | { kind: "union"; labels: string[]; picked: number; mayBeBlank: boolean; parts: Control[] };

/** `isEntered` tells a person's value from one that the form supplied, such as a constant. */
export type Control = Slot & Reading & Widget & { isEntered: boolean };
export type ControlOf<Kind> = Control & { kind: Kind };

const isSame = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b);
const labelOf = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));

/** The server takes a file for a field of the input itself, or for a row of such a field. */
export function takesFile({ schema, path }: Slot): boolean {
  return (
    schema["x-format"] === "path" &&
    typeof path[0] === "string" &&
    path.length === (typeof path[1] === "number" ? 2 : 1)
  );
}

export const fileOf = (slot: Slot): File | undefined => (takesFile(slot) ? slot.draft.file : undefined);

function textControl(slot: Slot, kind: "text" | "password" | "number"): Control {
  // A file travels beside the input, and the server fills in its path.
  if (fileOf(slot)) return { ...slot, kind, text: "", isEntered: true };
  const { text: typed, value } = slot.draft;
  const text = typed ?? (value === undefined ? "" : labelOf(value));
  const reading = kind === "number" ? readNumber(formatPath(slot.path), text) : { value: text || undefined };
  return { ...slot, ...reading, kind, text, isEntered: text !== "" };
}

function jsonControl(slot: Slot, takesText = false): Control {
  const { json, text: typed, value } = slot.draft;
  const types = [slot.schema.type ?? []].flat();
  const read = (text: string) => (takesText ? readTextOrJson(text, types) : readJson(text));
  const text = json ?? typed ?? (typeof value === "string" && read(value).value === value ? value : written(value));
  return { ...slot, ...read(text), kind: takesText ? "text or json" : "json", text, isEntered: text.trim() !== "" };
}

/** A held value that the schema no longer offers stays in the list, so that the person sees why the call is refused. */
function choiceControl(slot: Slot, offered: ControlOf<"choice">["choices"]): Control {
  const { value } = slot.draft;
  const isOffered = value === undefined || offered.some((each) => isSame(each.value, value));
  const choices = isOffered ? offered : [...offered, { value, label: `${labelOf(value)} (not a valid choice)` }];
  const picked = choices.findIndex((each) => isSame(each.value, value));
  return { ...slot, kind: "choice", choices, picked, value, isEntered: picked >= 0 };
}

function listControl(slot: Slot): Control {
  const { path, id, schema, draft, required, isInUnion } = slot;
  const parts = (draft.rows ?? []).map((row, at) => {
    const place = { path: [...path, at], id: `${id}/${row.key}` };
    return controlOf({ ...place, schema: nodeOf(schema.items), draft: row.draft, required: true, isInUnion });
  });
  const values = parts
    .filter((part) => !fileOf(part))
    .map(({ kind, value }) => value ?? (kind === "text" || kind === "password" ? "" : null));
  const isEntered = parts.length > 0;
  const isSent = isEntered || (required && !("default" in schema));
  return { ...slot, kind: "list", parts, value: isSent ? values : undefined, isEntered };
}

/** Whether an untouched group is sent all the same, because its fields' defaults apply only in a group that is there. */
function isCompleteByDefault(parts: Control[]): boolean {
  const hasDefault = (part: Control): boolean =>
    "default" in part.schema || (part.kind === "group" && isCompleteByDefault(part.parts));
  return (
    parts.some(hasDefault) && parts.every((part) => !part.required || part.kind === "constant" || hasDefault(part))
  );
}

function groupControl(slot: Slot): Control {
  const { path, id, schema, draft, required, isInUnion } = slot;
  const named = new Map(Object.entries(nodeOf(schema.properties)));
  const drafts = new Map(Object.entries(draft.fields ?? {}));
  const needed = [schema.required ?? []].flat().map(String);
  const parts = Array.from(new Set([...named.keys(), ...needed, ...(draft.written ?? [])]), (name) =>
    controlOf({
      path: [...path, name],
      id: `${id}/${encodeURIComponent(name)}`,
      schema: nodeOf(named.get(name)),
      draft: drafts.get(name) ?? {},
      required: needed.includes(name),
      isInUnion,
      isUnknown: !named.has(name) && !needed.includes(name),
    }),
  );
  const entries = parts.map((part) => [
    part.path.at(-1),
    part.value === undefined && isInUnion && !fileOf(part) ? part.schema.default : part.value,
  ]);
  const isEntered = parts.some((part) => part.isEntered);
  const hasOwnDefault = "default" in schema && path.length > 0;
  const isSent = isEntered || (!hasOwnDefault && (required || isCompleteByDefault(parts)));
  const value = isSent ? Object.fromEntries(entries.filter(([, each]) => each !== undefined)) : undefined;
  return { ...slot, kind: "group", parts, value, isEntered };
}

function unionControl(slot: Slot, branches: Option[]): Control {
  const { union, value } = slot.draft;
  const draft = union?.draft ?? slot.draft;
  const isStructured = branches.some(({ schema }) => schema.properties || "const" in schema);
  const mayBeBlank = isStructured && (!slot.required || "default" in slot.schema);
  const firstFit = () =>
    Math.max(
      0,
      branches.findIndex(({ schema }) => fits(schema, value)),
    );
  const wanted = union?.branch ?? (value === undefined && mayBeBlank ? -1 : firstFit());
  const picked = wanted < branches.length ? wanted : 0;
  const { default: _, ...schema } = branches[picked]?.schema ?? {};
  const inner =
    picked < 0
      ? undefined
      : controlOf({ ...slot, schema, draft, required: slot.required || mayBeBlank, isInUnion: true });
  return {
    ...slot,
    kind: "union",
    labels: branches.map(({ label }) => label),
    picked,
    mayBeBlank,
    parts: inner ? [inner] : [],
    value: inner?.value,
    isEntered: inner !== undefined && (inner.isEntered || (isStructured && union !== undefined)),
  };
}

/** The control that a schema calls for. */
function controlBySchema(slot: Slot): Control {
  const { schema, required } = slot;
  const branches = branchesOf(schema);
  const choices = (values: unknown[]) => values.map((value) => ({ value, label: labelOf(value) }));
  const fixed = "const" in schema ? [schema.const] : Array.isArray(schema.enum) ? schema.enum : undefined;
  if (fixed?.length === 1 && required) return { ...slot, kind: "constant", value: fixed[0], isEntered: false };
  if (fixed) return choiceControl(slot, choices(fixed));
  if (branches.length > 0 && branches.every((each) => "const" in each.schema))
    return choiceControl(
      slot,
      branches.map(({ label, schema }) => ({ label, value: schema.const })),
    );
  if (branches.length > 1) return unionControl(slot, branches);
  if (branches[0]) return controlOf({ ...slot, schema: branches[0].schema });
  const types = typesOf(schema);
  const type = types.every((each) => each === "number" || each === "integer") && types[0] ? "number" : String(types);
  if (schema["x-format"] === "password" && (types.length === 0 || types.includes("string")))
    return textControl(slot, "password");
  if (type === "string") return textControl(slot, "text");
  if (type === "number") return textControl(slot, "number");
  // A box that is not ticked could not tell `false` from a field that is left out.
  if (type === "boolean") return choiceControl(slot, choices([true, false]));
  if (type === "object" && schema.properties) return groupControl(slot);
  if (type === "array" && isRecord(schema.items) && !schema.prefixItems) return listControl(slot);
  return jsonControl(slot, slot.path.length > 0 && (types.length === 0 || types.includes("string")));
}

function withConditions(slot: Slot): Control {
  let control = controlBySchema({ ...slot, schema: applied(slot.schema, slot.draft.value) });
  for (let round = 0; round < MOST_CONDITIONS; round++) {
    const schema = applied(slot.schema, control.value);
    if (isSame(schema, control.schema)) break;
    control = controlBySchema({ ...slot, schema });
  }
  return control;
}

/** Whether a control can show all that its draft holds. A text box, for one, cannot show `null` or an empty string. */
function canShow(control: Control, { value, json }: Draft): boolean {
  if (control.kind === "json" || control.kind === "text or json") return true;
  if (json) return false;
  if (value === undefined || control.kind === "union") return true;
  if (control.kind === "group") return isRecord(value) && control.value !== undefined;
  if (control.kind === "list") return Array.isArray(value) && control.value !== undefined;
  return isSame(control.value, value);
}

function controlOf(slot: Slot): Control {
  const control = isConditional(slot.schema) ? withConditions(slot) : controlBySchema(slot);
  if (!canShow(control, slot.draft)) return jsonControl(slot);
  return slot.draft.value === undefined ? control : { ...control, isEntered: true };
}

/** The controls for a whole input. The result's `value` is what a run is sent. */
export function formOf(schema: SchemaNode, draft: Draft): Control {
  return controlOf({ path: [], id: "root", schema, draft, required: true });
}

/** A control, and then each control within it. */
export function controlsIn(control: Control): Control[] {
  return [control, ...("parts" in control ? control.parts.flatMap(controlsIn) : [])];
}
